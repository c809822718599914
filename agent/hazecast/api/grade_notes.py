"""The notes that say how to read a table of grades."""

import numpy as np

from hazecast.air.quantities import DISPLAY_NAMES
from hazecast.pipeline.run import StationResult


def grade_notes(result: StationResult) -> list[str]:
    """Return sentences on which grades are indicative, and why some hours have none."""
    standard, checked, index = result.standard, result.checked, result.grades.index
    notes = [f"standard {standard.name}: {standard.title}"]
    for pollutant in checked.raw.pollutants():
        name, bands = DISPLAY_NAMES[pollutant], standard.bands(pollutant)
        if bands is None:
            notes.append(f"{name} has no bands in this standard")
        elif bands.indicative:
            notes.append(f"{name} grades are indicative: single hours on the {bands.window} bands")
        if invalid := np.count_nonzero(np.isnan(checked.hours[pollutant]) & ~np.isnan(checked.raw[pollutant])):
            notes.append(f"{name} values that failed quality control and are left out: {invalid:,}")
    if not standard.has_index:
        return [*notes, "it has grades only, so the index is empty"]
    measured = ~np.isnan(checked.hours.pollutant_values)[:, standard.hourly.covered].all(axis=1)
    counts = {
        "with no index, as the standard's averages need more hours": measured & np.isnan(index.worst),
        "with no index, as the standard wants more pollutants": np.isnan(index.value) & ~np.isnan(index.worst),
        "with an indicative index": index.indicative,
    }
    return notes + [f"hours {text}: {rows.sum():,}" for text, rows in counts.items() if rows.any()]
