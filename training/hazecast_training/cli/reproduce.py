"""`hazecast reproduce`: the experiments of the two papers that Hazecast builds on."""

from typer import Typer

from hazecast_training.cli.reproduce_aqi import aqi
from hazecast_training.cli.reproduce_grades import grades

reproduce = Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Rerun a paper's experiment, with persistence beside it.

    \b
    Examples:
      hazecast reproduce grades station.csv   hourly grades by an LSTM tuned by hunter-prey search
      hazecast reproduce aqi city-days.csv    daily AQI by a fractional-gradient RNN
    """,
)
reproduce.command()(grades)
reproduce.command()(aqi)
