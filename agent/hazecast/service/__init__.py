"""The running agent: broker link, store, outbox and schedule."""
