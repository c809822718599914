"""One self-contained page with the convergence curve and trial table of each search."""

from collections.abc import Mapping
from dataclasses import fields
from io import StringIO
from pathlib import Path

from jinja2 import Environment, PackageLoader
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from hazecast_training.search.history import History
from hazecast_training.search.space import Settings
from hazecast_training.search.trial import State


def write_report(path: Path, searches: Mapping[str, History], score_name: str) -> None:
    """Write the page of `searches`, which are by title. `score_name` says what was minimised."""
    pages = Environment(loader=PackageLoader("hazecast_training.search", "."), autoescape=True)
    sections = [
        {
            "title": title,
            "history": history,
            "best": history.best,
            "chart": _chart(history, score_name),
            "repeats": _count(history, State.REPEAT),
            "oversized": _count(history, State.TOO_LARGE),
        }
        for title, history in searches.items()
    ]
    names = [field.name for field in fields(Settings)]
    page = pages.get_template("report.html").render(sections=sections, names=names, score_name=score_name)
    path.write_text(page, encoding="utf-8")


def _count(history: History, state: State) -> int:
    return sum(record.outcome.state == state for record in history.records.values())


def _chart(history: History, score_name: str) -> str:
    figure = Figure(figsize=(8, 2.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([record.outcome.score for record in history.trials], "o", color="#8a94a0", label="each trial")
    axes.plot(history.curve, drawstyle="steps-post", color="#0b62a4", label="best so far")
    axes.set(xlabel="trial", ylabel=score_name)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper right", ncols=2, frameon=False)
    drawing = StringIO()
    figure.savefig(drawing, format="svg")
    return drawing.getvalue()[drawing.getvalue().index("<svg") :]
