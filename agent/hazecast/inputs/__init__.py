"""Device payloads and history files, turned into readings and hours."""
