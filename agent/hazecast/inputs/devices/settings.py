"""What the tables of a source's configuration have in common."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict

from hazecast.air.quantities import parse_quantity

Quantity = Annotated[str, BeforeValidator(lambda name: parse_quantity(name))]


class Settings(BaseModel):
    """A table of the configuration, in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
