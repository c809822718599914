"""The hourly model's parts: features, networks, outputs, and the calibration to a site."""
