"""Rewrites the Python arguments in a message as the command line's options."""

import re

OPTIONS = {"since": "from", "columns": "column", "units": "unit", "flags": "flag"}

_ARGUMENT = re.compile(r'`([a-z_]+)=(?:\{"([^"`]*)": "([^"`]*)"\}|"([^"`]*)"|(\w*))`')


def with_options(text: str) -> str:
    """Return the text with, say, `units={"co": "ppm"}` as --unit co=ppm."""

    def option(argument: re.Match[str]) -> str:
        name, key, item, quoted, bare = argument.groups()
        value = quoted or bare or "" if key is None else f"{key}={item}"
        glue = "=" if value.startswith(("+", "-")) else " "  # or the value would pass for another option
        return f"--{OPTIONS.get(name, name).replace('_', '-')}{glue}{value}".rstrip()

    return _ARGUMENT.sub(option, text)
