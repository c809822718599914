"""One station out of a file's several, and one series for each quantity."""

import re
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np

from hazecast.air.details import PARTICLES
from hazecast.air.quantities import POLLUTANTS, QUANTITIES
from hazecast.arrays import Floats, Ints
from hazecast.errors import InputError
from hazecast.inputs.files.layout.table import Column, Table
from hazecast.inputs.files.notes import Notes, counted, listed, quoted
from hazecast.inputs.files.options import FileOptions, QuestionError
from hazecast.inputs.files.parsing.cells import Cells
from hazecast.inputs.files.parsing.headings import says, words
from hazecast.inputs.files.values.channels import Channel
from hazecast.inputs.names import SECOND_BEST, is_doubtful, name_rank, without_channel

MAX_INSTRUMENTS = 1000
_GLUE = " / "
_CODE = "id|code|num|number|no|nr|aqs|kod|codigo"
# Words that tell apart the outputs of one instrument, rather than two places.
_VARIANT = re.compile(
    r"\b(?:raw|value|corr\w*|comp\w*|calibrated|atm|cf ?1|alt|standard|env|avg|smp|(?:ch|channel) [ab12])\b"
    r"|(?<!site)(?<!station) [ab]$"
)


def site_rows(table: Table, rows: Ints, options: FileOptions, notes: Notes) -> tuple[Ints, str]:
    """Return the rows of one station and its name, which is empty if no column gives it."""
    name = options.columns.get("site")
    columns = [table.column(name)] if name else table.with_role("site")
    labels = _labels(columns, rows)
    if labels.texts == [""]:
        return rows, ""
    # A station that is renamed keeps its code.
    codes = _labels([column for column in columns if says(column.name, _CODE)], rows)
    identities = (labels if codes.texts == [""] else codes).rewritten(words)
    sites = [labels[row] for row in np.unique(identities.codes, return_index=True)[1].tolist()]
    site = _pick(sites, options.site) if len(sites) > 1 else sites[0]
    rows = rows[identities.codes == sites.index(site)]
    notes.add(f"station: {quoted(site)}")
    return rows, site


def _labels(columns: list[Column], rows: Ints) -> Cells:
    parts = [cells for column in columns if (cells := column.cells.take(rows)).texts != [""]]
    if not parts:
        return Cells(np.zeros(len(rows), np.int64), [""])
    return reduce(lambda left, right: left.joined(_GLUE, right), (part.carried_down() for part in parts))


def _matches(labels: list[str], wanted: str) -> list[str]:
    """Return the labels that are `wanted`, else have it as a part, else hold its words. 06-037 finds 6 / 37."""

    def key(text: str) -> str:
        return " " + re.sub(r"\b0+(?=\d)", "", words(text)) + " "

    return (
        [label for label in labels if key(label) == key(wanted)]
        or [label for label in labels if key(wanted) in map(key, label.split(_GLUE))]
        or [label for label in labels if key(wanted) in key(label)]
    )


def _pick(sites: list[str], wanted: str | None) -> str:
    found = _matches(sites, wanted) if wanted else sites
    if len(found) == 1:
        return found[0]
    if not found:
        raise InputError(f"it has no station {quoted(wanted or '')}; give `site=` one of {listed(sites)}")
    like = f" like {quoted(wanted)}" if wanted else ""
    question = f"it holds {counted(len(found), 'station')}{like}; pick one with `site=NAME`: {listed(found)}"
    raise QuestionError(question, site=found[0])


def by_instrument(table: Table, channels: list[Channel], wall: Floats, one_site: bool) -> list[Channel]:
    """Return the series split by instrument, unless one instrument replaced another at the same site."""
    split = []
    for channel in channels:
        rows = channel.rows[channel.column.cells.filled[channel.rows]]
        labels = _labels([*table.with_role("instrument"), *_rival_units(channel, rows, wall)], rows)
        if len(labels.texts) > MAX_INSTRUMENTS:
            raise InputError(f"it holds over {MAX_INSTRUMENTS:,} instruments; export fewer")
        if len(labels.texts) < 2:
            split.append(channel)
            continue
        parts = {label: rows[labels.codes == code] for code, label in enumerate(labels.texts)}
        spans = sorted((wall[part].min(), wall[part].max()) for part in parts.values())
        in_turn = all(earlier[1] < later[0] for earlier, later in pairwise(spans))
        if one_site and in_turn:
            split.append(channel)
        else:
            split += [
                replace(channel, name=f"{channel.name}{_GLUE}{label}", rows=part, instrument=label)
                for label, part in parts.items()
            ]
    return split


def _rival_units(channel: Channel, rows: Ints, wall: Floats) -> list[Column]:
    """Return the column of units, if it alone tells apart two accounts of the same times, as at OpenAQ."""
    if not channel.units or len((units := channel.units.cells.take(rows)).texts) < 2:
        return []
    both = np.intersect1d(wall[rows[units.codes == 0]], wall[rows[units.codes > 0]])
    return [channel.units] if len(both) > 1 else []  # one may be the hour that autumn repeats


def choose(table: Table, channels: list[Channel], site: str, options: FileOptions, notes: Notes) -> list[Channel]:
    """Return at most one series for each quantity. `site` is the station that all rows are known to be from."""
    channels = [channel for channel in channels if options.columns.get(channel.quantity) != ""]
    channels = _of_one_site(channels, site, options, notes)
    chosen = []
    for quantity in QUANTITIES:
        rivals = [channel for channel in channels if channel.quantity == quantity]
        if name := options.columns.get(quantity):
            rivals = _named(rivals, name, [*(c.label for c in table.columns), *(c.name for c in channels)])
        if len(rivals) > 1:
            plain = [channel for channel in rivals if name_rank(channel.headings[0]) == 0]
            rivals = [channel for channel in rivals if not (plain and is_doubtful(channel.headings[0]))]
            rivals = _paired([channel for channel in rivals if _size(channel)] or rivals[:1])
        if rivals and (best := _best(rivals, bool(site), notes)):
            chosen.append(best)
    return chosen


def _paired(rivals: list[Channel]) -> list[Channel]:
    """Return the series with the channels A and B of one particle sensor made one."""
    sensors: dict[object, list[Channel]] = {}
    for channel in rivals:
        sensor = (without_channel(channel.name), channel.site, id(channel.rows))
        sensors.setdefault(sensor if channel.quantity in PARTICLES else channel, []).append(channel)
    paired = []
    for first, *others in sensors.values():
        if len(others) == 1 and words(first.name) != words(others[0].name):
            paired.append(replace(first, name=f"{first.name} + {others[0].name}", twin=others[0]))
        else:
            paired += [first, *others]
    return paired


def _of_one_site(channels: list[Channel], site: str, options: FileOptions, notes: Notes) -> list[Channel]:
    named = [c for c in channels if (name := options.columns.get(c.quantity)) and name.casefold() in _names(c)]
    sites = list(dict.fromkeys(channel.site for channel in named or channels if channel.site))
    if sites:
        site = _pick(sites, options.site)
        notes.add(f"station: {quoted(site)}")
        return [channel for channel in channels if channel.site in (site, "")]
    if not options.site or _matches([site], options.site):
        return channels
    names = _matches([channel.name for channel in channels], options.site)
    if not names:
        known = listed([site] if site else (channel.name for channel in channels))
        raise InputError(f"it has no station {quoted(options.site)}, only {known}; change or omit `site=`")
    quantities = [channel.quantity for channel in channels]
    shared = [c for c in channels if c.quantity not in POLLUTANTS and quantities.count(c.quantity) == 1]
    return [channel for channel in channels if channel.name in names or channel in shared]


def _names(channel: Channel) -> set[str]:
    """Return what the user may call a series."""
    column = channel.column
    texts = (channel.name, channel.headings[0], channel.site, column.label, f"#{column.position + 1}")
    return {text.casefold() for text in texts}


def _named(rivals: list[Channel], name: str, known: list[str]) -> list[Channel]:
    if found := [channel for channel in rivals if name.casefold() in _names(channel)]:
        return found
    raise InputError(f"it has no {quoted(name)} for `columns=`, only {listed(known)}")


def _size(channel: Channel) -> int:
    """Return how many of a series' cells hold a digit."""
    cells = channel.column.cells
    return int(cells.each(lambda text: text[-1:].isdigit() or text[:1].isdigit(), bool)[channel.rows].sum())


def _best(rivals: list[Channel], one_site: bool, notes: Notes) -> Channel | None:
    """Return the plainest and fullest series of one quantity, unless they may be from different stations."""
    if len(rivals) == 1:
        return rivals[0]

    def rank(channel: Channel) -> int:
        return name_rank(channel.headings[0])

    def preference(channel: Channel) -> tuple[bool, bool, int, int]:
        fullness = round(10 * np.log(_size(channel)))  # within a tenth, the file's order decides
        return rank(channel) >= SECOND_BEST, says(channel.name, "raw|msl"), rank(channel), -fullness

    best = min(rivals, key=preference)
    others = [channel for channel in rivals if channel is not best]
    stems = {(*_VARIANT.sub("", words(c.headings[0])).split(), c.instrument) for c in rivals}
    plainest = rank(best) == 0 and all(map(rank, others))
    quantity, option = best.quantity, f'`columns={{"{best.quantity}": "NAME"}}`'
    # Two columns with one heading are more likely two places than two ways to measure.
    twins = len(stems) == 1 and len({channel.headings[0] for channel in rivals}) == len(rivals)
    weather = quantity not in POLLUTANTS and rank(best) <= 1 and not best.instrument
    if one_site or plainest or twins or weather:
        notes.add(f"{quantity} is also in {listed((c.name for c in others), 10)}; to switch, pass {option}")
        return best
    problem = f"it has {len(rivals)} series of {quantity}, perhaps from several stations"
    advice = f"pick one with `site=NAME` or {option}: {listed(channel.name for channel in rivals)}"
    if quantity in POLLUTANTS:
        raise QuestionError(f"{problem}; {advice}")
    notes.add(f"left out {quantity}: {problem}; {advice}", kind="left_out")
    return None
