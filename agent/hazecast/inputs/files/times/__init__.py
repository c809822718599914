"""Second stage: when each row of the table was measured, and for how long."""
