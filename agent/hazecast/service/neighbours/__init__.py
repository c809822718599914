"""Keeps track of the stations' neighbours, and has forecasts revised when those report."""
