"""The columns of `hazecast grade`, and the notes that say how to read them."""

from itertools import compress

import numpy as np

from hazecast.air.hours import rfc3339
from hazecast.air.index import IndexSeries, index_as_it_went
from hazecast.air.quality import Checked
from hazecast.air.quantities import COLUMN, DISPLAY_NAMES, POLLUTANTS, Bools, Floats
from hazecast.air.standards import Standard
from hazecast.errors import InputError


def grade_table(checked: Checked, standard: Standard, *, details: bool) -> tuple[dict[str, list[str]], list[str]]:
    hours, pollutants = checked.hours, checked.raw.pollutants()
    if not pollutants:
        raise InputError(f"the file has nothing to grade; it needs one of {', '.join(POLLUTANTS)}")
    index = index_as_it_went(standard, checked.raw, hours)
    labels = [*(level.label for level in standard.levels), ""]
    columns = {
        "time": [rfc3339(time, hours.zone) for time in hours.times.tolist()],
        "index": _numbers(index.value),
        "label": [labels[level] for level in index.level.tolist()],
        "primary": _names(index.primary),
    }
    for pollutant in pollutants:
        bands = standard.bands(pollutant)
        grades = bands.grade(hours[pollutant]) if bands else np.full(len(hours), -1)
        columns[f"{pollutant}_grade"] = _numbers(np.where(grades < 0, np.nan, grades))
    if details:
        columns |= {f"{p}_index": _numbers(index.sub_indices[:, COLUMN[p]]) for p in pollutants}
        columns["missing"] = _names(index.missing)
        columns["indicative"] = np.where(
            np.isnan(index.value), "", np.where(index.indicative, "true", "false")
        ).tolist()
        # A table is named after its file, and a spreadsheet would run a name that starts like a formula.
        columns["standard"] = [standard.name.lstrip("=+-@\t\r")] * len(hours)
    return columns, _notes(checked, index)


def _numbers(values: Floats) -> list[str]:
    return [str(value) if value >= 0 else "" for value in np.nan_to_num(values, nan=-1).astype(np.int64).tolist()]


def _names(chosen: Bools) -> list[str]:
    return ["+".join(compress(POLLUTANTS, row)) for row in chosen.tolist()]


def _notes(checked: Checked, index: IndexSeries) -> list[str]:
    standard = index.standard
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
    measured = ~np.isnan(checked.hours.values[:, : len(POLLUTANTS)])[:, index.scales.covered].all(axis=1)
    counts = {
        "with no index, as the standard's averages need more hours": measured & np.isnan(index.worst),
        "with no index, as the standard wants more pollutants (--details has sub-indices)": (
            np.isnan(index.value) & ~np.isnan(index.worst)
        ),
        "with an indicative index (--details marks them)": index.indicative,
    }
    return notes + [f"hours {text}: {rows.sum():,}" for text, rows in counts.items() if rows.any()]
