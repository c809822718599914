"""The scores of a whole network, a row for each station."""

import pandas as pd

from hazecast.air.quantities import DISPLAY_NAMES, POLLUTANTS
from hazecast.verification.tables import Table


def skill_table(summary: pd.DataFrame) -> Table:
    """Return each station's skill for each pollutant, and the stations' mean, from their backtests' summaries."""
    skills = summary.set_index(["station", "pollutant"])["skill"].unstack(sort=False)
    skills = skills[[pollutant for pollutant in POLLUTANTS if pollutant in skills]]
    rows = [
        (str(name), *("" if pd.isna(skill) else f"{skill:.1%}" for skill in row))
        for name, row in (*skills.iterrows(), ("mean", skills.mean()))
    ]
    header = ("station", *(DISPLAY_NAMES[pollutant] for pollutant in POLLUTANTS if pollutant in skills))
    return Table(
        "Skill over leads 1-6", header, rows, "Skill is 1 - MAE / the MAE of persistence. Add --site for more."
    )
