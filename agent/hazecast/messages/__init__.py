"""What the agent publishes: the type of each message, and the function that builds it. Pure."""
