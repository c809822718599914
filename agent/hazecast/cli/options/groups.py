"""Options that several commands take together."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

Command = Callable[..., None]


def option_group(name: str, build: Callable[..., object]) -> Callable[[Command], Command]:
    """Return a decorator. The command gets the parameters of `build` as options, and its result as `name`."""
    added = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.name != name]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *added.values())]

        @wraps(command)
        def with_options(**arguments: Any) -> None:
            group = build(**{option: arguments.pop(option) for option in added})
            command(**arguments, **{name: group})

        with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_options.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_options

    return decorate
