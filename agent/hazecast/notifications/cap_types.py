"""The table [cap], and a CAP alert as it is stored. An agent without that table loads no more of CAP than this."""

import re
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict, Field, field_validator

TOPIC_ROOT = "hazecast-cap"  # apart from hazecast/#, where every message is JSON


class CapConfig(BaseModel):
    """The table [cap]."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    sender: str = Field(min_length=1, max_length=200)
    name: str | None = Field(default=None, max_length=200)
    language: str = "en"
    radius_km: float = Field(default=5, gt=0, le=1000)
    page_url: str | None = None  # the page's address as the feed's readers know it

    @field_validator("sender")
    @classmethod
    def _fits_a_reference(cls, sender: str) -> str:
        if re.search(r"[\s,<&]", sender) or not sender.isprintable():
            raise ValueError("takes no space, comma, < or &; use an address such as air@example.org")
        return sender

    @field_validator("page_url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        if not re.fullmatch(r"https?://[!-~]{1,200}", url):
            raise ValueError("write it as in https://air.example.org/")
        return url.rstrip("/") + "/"

    @field_validator("language")
    @classmethod
    def _is_a_tag(cls, language: str) -> str:
        if not re.fullmatch(r"[a-zA-Z]{2,3}(-[a-zA-Z0-9]{1,8}){0,4}", language):
            raise ValueError("write it as a language tag, such as en or pt-BR")
        return language


class CapAlert(NamedTuple):
    """One CAP document. `reference` is how a later one refers to it."""

    identifier: str
    episode: str
    reference: str
    headline: str
    sent: float
    expires: float
    xml: bytes


def cap_topic(station: str, rule: str) -> str:
    """Return the topic of one rule's CAP alerts at one station."""
    return f"{TOPIC_ROOT}/{station}/{rule}"
