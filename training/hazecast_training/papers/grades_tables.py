"""The findings of the LSTM paper's experiment, as Markdown tables laid out like its own."""

from collections.abc import Mapping
from dataclasses import astuple

from hazecast.air.quantities import DISPLAY_NAMES
from hazecast.forecasting.distribution import LEADS
from hazecast_training.papers.grades import Findings
from hazecast_training.papers.markdown import markdown_table

PAPER_ORDER = ("pm10", "pm25", "so2", "no2", "co", "o3")


def accuracy_tables(findings: Mapping[str, Findings]) -> str:
    """Return the next hour by method (Tables 10 and 16), later leads (Table 19), and what the searches chose."""
    columns = {DISPLAY_NAMES[name]: findings[name] for name in PAPER_ORDER if name in findings}
    sample = next(iter(columns.values()))

    def percents(method: str, lead: int) -> list[str]:
        return [f"{found.accuracy[method][lead - 1]:.1f}" for found in columns.values()]

    next_hour = [[method, *percents(method, 1)] for method in sample.accuracy]
    next_hour.append(["Test hours", *(str(found.cases) for found in columns.values())])
    by_lead = [
        [f"{method}, {lead} h", *percents(method, lead)]
        for lead in range(1, LEADS + 1)
        for method, leads in sample.accuracy.items()
        if len(leads) == LEADS
    ]
    chosen = [
        [f"{name} {method}", *map(str, astuple(history.best.settings)[:-1])]
        for name, found in columns.items()
        for method, history in found.searches.items()
    ]
    settings = ["LSTM layers", "units", "dense layers", "units", "batch", "dropout", "recurrent dropout"]
    tables = [
        (["Next hour", *columns], next_hour),
        (["By lead", *columns], by_lead),
        (["Chosen", *settings], chosen),
    ]
    return "\n\n".join(markdown_table(header, rows) for header, rows in tables if rows)
