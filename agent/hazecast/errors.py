"""Failures that are told to the user in one message, without a traceback."""


class HazecastError(Exception):
    """Something outside the user's input went wrong. Commands exit 1."""


class InputError(HazecastError):
    """A file, payload, option or setting cannot be used. The message names the cause and the fix; exit 2."""
