"""What the agent keeps on disk: its SQLite database and its installed models."""
