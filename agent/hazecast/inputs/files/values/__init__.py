"""Third stage: which series the table holds, which of them are wanted, and their values in our units."""
