"""Training, search and the papers' experiments. Imports hazecast, never the reverse."""
