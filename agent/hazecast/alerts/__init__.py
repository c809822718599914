"""Alert rules and their episodes. Pure."""
