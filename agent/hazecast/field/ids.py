"""Checks the ids of stations and agents that come from outside the configuration."""

from pydantic import TypeAdapter, ValidationError

from hazecast.config.schema import DEVICE, TopicLevel
from hazecast.errors import InputError

_ID = TypeAdapter(TopicLevel)


def check_ids(*names: str) -> None:
    """Refuse an id that is a pattern, or cannot be part of a topic."""
    for name in names:
        if DEVICE in name:
            raise InputError(f"{name} is a pattern; name one of its stations")
        try:
            _ID.validate_python(name)
        except ValidationError as error:
            raise InputError(f"the id {name!r} {error.errors()[0]['ctx']['error']}") from None
