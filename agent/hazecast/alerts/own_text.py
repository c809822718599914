"""A rule's own words for its alerts: text in any language, with placeholders."""

from string import Formatter
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

PLACEHOLDERS = (
    "station",
    "rule",
    "pollutant",
    "value",
    "unit",
    "above",
    "level",
    "advice",
    "time",
    "probability",
    "onset",
    "peak",
    "neighbour",
)


def _template(text: str) -> str:
    try:
        fields = [(name, form or conversion) for _, name, form, conversion in Formatter().parse(text)]
    except ValueError:
        raise ValueError("has a lone { or }; write {{ or }} for the bracket itself") from None
    for name, extra in fields:
        if name is not None and (name not in PLACEHOLDERS or extra):
            known = ", ".join(f"{{{known}}}" for known in PLACEHOLDERS)
            raise ValueError(f"has {{{name[:40]}{':...' if extra else ''}}}, which is no placeholder; use {known}")
    return text.strip()


Template = Annotated[str, Field(max_length=1000, pattern=r"\S"), AfterValidator(_template)]


class OwnText(BaseModel):
    """The key `text` of a rule. A message that has no text here keeps the built-in words."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    watch: Template | None = None
    warning: Template | None = None
    unknown: Template | None = None
    clear: Template | None = None  # clean air was observed
    cancelled: Template | None = None  # the data was withdrawn or the rule edited, which is no all-clear

    @model_validator(mode="before")
    @classmethod
    def _one_text_is_the_warning(cls, text: object) -> object:
        return {"warning": text} if isinstance(text, str) else text
