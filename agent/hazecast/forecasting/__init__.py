"""Hourly forecasts and the daily outlook. Pure, but for loading a bundle."""
