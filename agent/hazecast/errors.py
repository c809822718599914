"""Failures that are told to the user in one message, without a traceback."""


class HazecastError(Exception):
    """Something outside the user's input went wrong. Commands exit 1."""


class InputError(HazecastError, ValueError):
    """A file, payload, argument or setting cannot be used. Commands exit 2.

    The message names the cause and the fix. It writes an argument as Python does, in backticks, such as
    `dates="day-first"` or `timezone=`. The command line shows that as its own option.
    """
