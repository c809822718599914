"""The findings of the fractional-RNN paper's experiment, as Markdown tables and plots."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from matplotlib.dates import DateFormatter
from matplotlib.figure import Figure

from hazecast.arrays import Floats
from hazecast_training.papers.aqi import LSTM, PERSISTENCE, Findings
from hazecast_training.papers.markdown import markdown_table


def error_tables(findings: Mapping[str, Findings]) -> str:
    """Return the tables of RMSE, with its gain on persistence, and of MAPE, by method and series."""
    columns = [found.results for found in findings.values()]
    rmse, mape = [], []
    for method in columns[0]:
        gain = np.mean([1 - each[method].rmse.mean() / each[PERSISTENCE].rmse.mean() for each in columns])
        rmse.append([method, *(_spread(each[method].rmse) for each in columns), f"{100 * gain:.1f}%"])
        mape.append([method, *(_spread(each[method].mape) for each in columns)])
    days = [str(np.isfinite(each[PERSISTENCE].observed).sum()) for each in columns]
    tables = [
        markdown_table(["RMSE", *findings, "below persistence"], [*rmse, ["observed days", *days, ""]]),
        markdown_table(["MAPE, %", *findings], mape),
    ]
    return "\n\n".join(tables)


def training_table(findings: Mapping[str, Findings]) -> str:
    """Return what validation chose, and how long one training takes."""
    columns = list(findings.values())
    chosen = [[f"{name}: chose", *(f"{found.chosen[name]:g}" for found in columns)] for name in columns[0].chosen]
    seconds = [
        [f"{name}: CPU seconds", *(f"{found.results[name].seconds:.2f}" for found in columns)]
        for name in ("order 8/9", LSTM)
    ]
    return markdown_table(["Training", *findings], chosen + seconds)


def _spread(errors: Floats) -> str:
    """Return the mean of the seeds and their standard deviation."""
    digits = 3 if errors.mean() < 0.5 else 2 if errors.mean() < 5 else 1
    spread = f" +/- {errors.std(ddof=1):.{digits}f}" if np.ptp(errors) else ""
    return f"{errors.mean():.{digits}f}{spread}"


def plot(path: Path, title: str, found: Findings) -> None:
    """Draw predicted against actual: a panel for each method, with the first seed's forecasts."""
    width = 2 if len(found.results) <= 4 else 3
    height = -(-len(found.results) // width)
    figure = Figure(figsize=(4.5 * width, 2.6 * height), layout="constrained")
    figure.suptitle(title)
    dates = found.task.days.index[found.task.cut :]
    for place, (method, result) in enumerate(found.results.items(), 1):
        axes = figure.add_subplot(height, width, place, sharey=figure.axes[0] if figure.axes else None)
        axes.plot(dates, result.observed, color="0.2", linewidth=1, label="actual")
        axes.plot(dates, result.forecasts[0], color="#d55e00", linewidth=1.4, label="predicted")
        axes.set_title(f"{method}: RMSE {result.rmse[0]:.3g}", fontsize=10)
        axes.set_xticks(dates[::33])
        axes.xaxis.set_major_formatter(DateFormatter("%Y-%m-%d"))  # type: ignore[no-untyped-call]
    figure.axes[0].legend(frameon=False)
    figure.savefig(path, dpi=100)
