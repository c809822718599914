"""The demo: a broker, a station and the real agent in one process."""
