"""Trains the daily outlook's RNN with a fractional gradient. NumPy only."""
