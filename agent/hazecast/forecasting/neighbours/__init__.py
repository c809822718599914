"""The second stage of the hourly forecast, which adjusts a station's own forecast by what its neighbours measure."""
