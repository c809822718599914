"""Features that all of a station's pollutants share: its weather, and the calendar."""

import numpy as np

from hazecast.air.hours import DAY, HOUR
from hazecast.arrays import Float32Array, Ints, present
from hazecast.forecasting.hourly.features.series import values_before

_WEATHER_LAGS = np.array([0, 1, 3, 6, 18, 24])
_HARMONICS = 2 * np.pi / DAY * np.array([1, 2, 3])
_UNUSUAL_DAYS = np.array([0, 4, 5, 6])  # Monday is 0


def weather_block(values: Float32Array, rows: Ints) -> Float32Array:
    """Return each quantity now, how it differed before, and whether it is measured: [station, 1, origin, input]."""
    temperature, humidity, pressure, speed, direction, rain = values_before(values, rows, _WEATHER_LAGS).swapaxes(0, 1)
    wind, angle = np.sqrt(speed), np.radians(direction)
    air = [(temperature - 15) / 5, (humidity - 60) / 15, pressure / 3, np.sqrt(rain)]
    series = np.stack([*air, 2 * wind - 3, wind * np.sin(angle), wind * np.cos(angle)], axis=-2)
    now = series[..., 0]
    earlier = (series[..., 1:] - now[..., None]).reshape(*now.shape[:-1], -1)
    # The pressure itself tells only the altitude.
    return np.concatenate([now[..., :1] / 3, now[..., 1:2], now[..., 3:], earlier, present(now)], axis=-1)[:, None]


def calendar_block(local_times: Ints) -> Float32Array:
    """Return the time of day and the kind of weekday, as [origin, input]."""
    angles = local_times[:, None] % DAY * _HARMONICS
    weekday = ((local_times[:, None] + 3 * HOUR) // DAY + 3) % 7  # of the middle of the forecast
    return np.concatenate([np.sin(angles), np.cos(angles), weekday == _UNUSUAL_DAYS], axis=-1, dtype=np.float32)
