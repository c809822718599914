"""Reads single cells and headings: dates, zones, numbers and units. Every stage uses these."""
