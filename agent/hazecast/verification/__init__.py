"""Scores of past forecasts and alerts against what was observed. Pure."""
