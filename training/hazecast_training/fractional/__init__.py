"""Training the daily RNN with a fractional gradient. NumPy only."""
