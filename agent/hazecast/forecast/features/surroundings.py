"""What all pollutants of a station share: the weather and the clock. Both are [origin, ...]."""

import numpy as np

from hazecast.air.hours import DAY, HOUR
from hazecast.air.quantities import Ints
from hazecast.forecast.features.series import Singles, known, looking_back

_WEATHER_LAGS = np.array([0, 1, 3, 6, 18, 24])
_TURNS = 2 * np.pi / DAY * np.array([1, 2, 3])
_UNUSUAL_DAYS = np.array([0, 4, 5, 6])  # Monday is 0


def weather(values: Singles, rows: Ints) -> Singles:
    """Each quantity now, how it differed before, and whether it is measured."""
    temperature, humidity, pressure, speed, direction, rain = looking_back(values, rows, _WEATHER_LAGS)
    wind, angle = np.sqrt(speed), np.radians(direction)
    air = [(temperature - 15) / 5, (humidity - 60) / 15, pressure / 3, np.sqrt(rain)]
    series = np.array([*air, 2 * wind - 3, wind * np.sin(angle), wind * np.cos(angle)]).swapaxes(0, 1)
    now = series[..., 0]
    earlier = (series[..., 1:] - now[..., None]).reshape(len(rows), -1)
    # The pressure itself tells only the altitude.
    return np.concatenate([now[:, :1] / 3, now[:, 1:2], now[:, 3:], earlier, known(now)], axis=-1)


def clock(local_times: Ints) -> Singles:
    angles = local_times[:, None] % DAY * _TURNS
    weekday = ((local_times[:, None] + 3 * HOUR) // DAY + 3) % 7  # of the middle of the forecast
    return np.concatenate([np.sin(angles), np.cos(angles), weekday == _UNUSUAL_DAYS], axis=-1, dtype=np.float32)
