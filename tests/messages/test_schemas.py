from datetime import UTC
from pathlib import Path

import jsonschema
import pytest

from hazecast.messages.alert import trial_alert
from hazecast.messages.schemas import MESSAGES, documents, json_schema

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_the_committed_documents_are_current():
    paths = [*DOCS.glob("*.yaml"), *DOCS.glob("schemas/*")]
    committed = {path.relative_to(DOCS).as_posix(): path.read_text("utf-8") for path in paths}
    assert committed == documents(), "run: python -m hazecast.messages.schemas docs"


@pytest.mark.parametrize("name", MESSAGES)
def test_every_schema_is_valid_and_asks_for_the_envelope(name):
    schema = json_schema(name)
    jsonschema.Draft202012Validator.check_schema(schema)
    assert {"schema", "id", "issued", "expires"} <= set(schema["required"])


def test_a_schema_takes_new_keys_and_refuses_wrong_values():
    validator = jsonschema.Draft202012Validator(json_schema("alert"))
    _, message = trial_alert("yard", UTC, 0)
    assert validator.is_valid(message | {"added_later": 1})
    assert not validator.is_valid(message | {"state": "fine"})
