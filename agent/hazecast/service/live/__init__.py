"""From the last minutes of samples to live values, early alerts and revised forecasts."""
