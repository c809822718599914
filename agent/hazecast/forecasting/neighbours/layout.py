"""Names every input of the neighbour network. Stored models depend on this order, so it never changes."""

from itertools import accumulate

from hazecast.air.quantities import POLLUTANTS
from hazecast.forecasting.distribution import LEADS, LEVELS
from hazecast.forecasting.hourly.features import layout
from hazecast.forecasting.neighbours.selection import MAX_NEIGHBOURS

# First the station's own forecast, then these blocks of its own network's inputs.
FORECAST_WIDTH = (LEADS + 1) * len(LEVELS)
STATION_BLOCKS = (
    "last_moves",
    "last_observed",
    "last_diurnal",
    "mean_moves",
    "anomalies",
    "volatility",
    "size",
    "size_in_scales",
    "persistence_errors",
    "tails_of_steps",
    "trust_in_scale",
    "calendar",
    "pollutant",
)
STATION_COLUMNS = [column for name in STATION_BLOCKS for column in range(layout.WIDTH)[layout.COLUMNS[name]]]

# Then a token for each neighbour, which is all zeros if it is absent. A gap is the neighbour less the station.
TOKEN = {
    "present": 1,
    "direction": 2,
    "gap": 1,
    "unscaled_gap": 1,
    "gap_anomalies": 2,
    "changes": 6,
    "earlier_moves": 3,
    "observed": 2,
    "distance": 2,
    "pollutant_gaps": len(POLLUTANTS),
    "pollutant_changes": len(POLLUTANTS),
    "level_ratios": 2,
    "hours_shared": 1,
    "lagged_correlations": 10,
    "gap_correlations": 2,
    "sizes": 4,
    "upwind": 2,
    "upstream": 8,
}
TOKEN_WIDTH = sum(TOKEN.values())
TOKEN_COLUMNS = {
    name: slice(end - TOKEN[name], end) for name, end in zip(TOKEN, accumulate(TOKEN.values()), strict=True)
}
TOKENS_START = FORECAST_WIDTH + len(STATION_COLUMNS)
WIDTH = TOKENS_START + MAX_NEIGHBOURS * TOKEN_WIDTH
