"""The pipeline: hours in; grades, forecasts, outlooks and alert events out. Pure."""
