"""Trains the hourly LSTMs: their examples, network, training and export."""
