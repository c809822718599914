"""From inbound messages to stored readings."""
