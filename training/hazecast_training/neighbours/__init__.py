"""Trains the network that adjusts a station's own forecast by what its neighbours measure."""
