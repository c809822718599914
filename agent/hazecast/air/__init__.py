"""Quantities, hours, quality checks and standards. Pure, but for reading a standard's table."""
