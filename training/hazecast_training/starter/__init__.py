"""Trains the bundle that ships with Hazecast."""
