"""Numbers, times, faults and colours as the page and the commands show them."""

from collections.abc import Iterable, Mapping

from hazecast.air.hours import DAY, HOUR
from hazecast.air.quantities import DISPLAY_NAMES, QUANTITIES, UNITS

FAULTS = {
    "missing": "no value",
    "sentinel": "sends an error code",
    "saturated": "at the top of its range",
    "saturated_abruptly": "jumped to the top of its range: dense smoke, or a dirty inlet",
    "sources_disagree": "its sources disagree",
    "source_failed": "one of its sources has failed",
    "thin": "few samples",
    "impossible": "impossible value",
    "stuck": "stuck on one value",
    "repeating": "repeats one value",
    "spike": "sudden spike",
    "pm25_above_pm10": "PM2.5 above PM10",
    "drift": "far from its neighbours for days",
}


def ago(time: float, now: float) -> str:
    """Return how long ago a time was, such as "5 min ago"."""
    seconds = now - time
    if seconds < 60:
        return "just now"
    if seconds < 2 * HOUR:
        return f"{seconds // 60:.0f} min ago"
    return f"{seconds // HOUR:.0f} h ago" if seconds < 2 * DAY else f"{seconds // DAY:.0f} days ago"


def last_heard(time: float | None, now: float) -> str:
    """Return when the last reading came, in words."""
    return "never heard" if time is None else f"last reading {ago(time, now)}"


def number(value: float) -> str:
    """Return a value to about three figures, which is more than any of these instruments can stand behind."""
    return f"{round(value, 0 if abs(value) >= 100 else 1 if abs(value) >= 3 else 2) + 0:g}"


def ink(colour: str) -> str:
    """Return black or white, whichever stands out more on a #rrggbb."""
    red, green, blue = ((channel / 255) ** 2.2 for channel in bytes.fromhex(colour[1:]))
    return "#000000" if 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.23 else "#ffffff"


def quantity_name(quantity: str) -> str:
    """Return a quantity's name for people, such as PM2.5."""
    return DISPLAY_NAMES.get(quantity, quantity.replace("_", " "))


def pollutant_names(pollutants: Iterable[str]) -> str:
    """Return the names for people, with commas between."""
    return ", ".join(map(quantity_name, pollutants))


def values_text(values: Mapping[str, float]) -> str:
    """Return values with their names and units."""
    return ", ".join(f"{quantity_name(q)} {number(values[q])} {UNITS[q]}" for q in QUANTITIES if q in values)


def fault_text(reasons: Iterable[str]) -> str:
    """Return one quantity's faults in words."""
    return ", ".join(FAULTS.get(reason, reason.replace("_", " ")) for reason in reasons)


def faults_text(faults: Mapping[str, Iterable[str]]) -> str:
    """Return each quantity's faults in words."""
    return "; ".join(f"{quantity_name(name)}: {fault_text(reasons)}" for name, reasons in faults.items())
