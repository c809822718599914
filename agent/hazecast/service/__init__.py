"""The running agent: its loop, and the steps from a message to the outbox."""
