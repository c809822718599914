"""Air-quality grades, forecasts and alerts, on the gateway of a station or from Python.

>>> hours = hazecast.read("station.csv", timezone="Asia/Seoul")
>>> hazecast.forecast(hours)

The names in `__all__` are the public interface. They are loaded on first use, so that importing this is quick.
"""

from typing import TYPE_CHECKING

from hazecast.errors import HazecastError, InputError

if TYPE_CHECKING:
    from hazecast.api.backtest_result import BacktestResult
    from hazecast.api.functions import backtest, backtest_network, forecast, grade, load_model, outlook, read

__version__ = "0.2.0"
__all__ = [
    "BacktestResult",
    "HazecastError",
    "InputError",
    "backtest",
    "backtest_network",
    "forecast",
    "grade",
    "load_model",
    "outlook",
    "read",
]

if not TYPE_CHECKING:  # or a type checker would accept any misspelled name

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'hazecast' has no attribute {name!r}")
        from hazecast.api import functions

        return getattr(functions, name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
