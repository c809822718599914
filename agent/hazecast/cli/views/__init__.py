"""Shows results in a terminal, as CSV, or as a picture."""
