"""Air-quality grades, forecasts and alerts on the gateway of a station."""

__version__ = "0.1.0"
