"""The hourly LSTMs: their examples, network, training and export."""
