"""The manual against the code: its links lead somewhere, it names all that a user types or reads, its how-tos work."""

import json
import re
import runpy
from pathlib import Path

import pytest
from typer.main import get_command

from hazecast.air.flags import UNSETTLED, flag_names
from hazecast.air.quantities import POLLUTANTS
from hazecast.alerts.rules import Rule
from hazecast.cli.parser import app
from hazecast.config.loading import load_config
from hazecast.config.notify import NotifyConfig
from hazecast.config.schema import BrokerConfig, Config, StationConfig, WebConfig
from hazecast.inputs.devices.registers import Register, StatusRegister
from hazecast.inputs.devices.source import Calibration, Source
from hazecast.inputs.simulated import simulate
from hazecast.inputs.station_file import station_csv
from hazecast.notifications.cap_types import CapConfig
from hazecast.web.metrics import METRICS

ROOT = Path(__file__).resolve().parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]
CODE = re.compile(r"```.*?```|`[^`]*`", re.DOTALL)


def anchors(page):
    """The page's headings as GitHub turns them into anchors."""
    prose = re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(link, source, folder):
    path, _, anchor = link.partition("#")
    target = folder / path if path else source
    return target.exists() and (not anchor or anchor in anchors(target))


def unnamed(names, *pages):
    """Those of the names that none of the pages has in code."""
    code = " ".join(found for page in pages for found in CODE.findall((DOCS / page).read_text("utf-8")))
    return set(names) - set(re.findall(r"[\w-]+", code))


def examples(page, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL))


def command_names(command):
    yield from (next(iter(each.opts)) for each in command.params if each.param_type_name == "option")
    if hasattr(command, "list_commands"):
        for name in command.list_commands(None):
            yield name
            yield from command_names(command.get_command(None, name))


def schema_keys(schema):
    if isinstance(schema, dict):
        yield from schema.get("properties", ())
        for inner in schema.values():
            yield from schema_keys(inner)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)\)", page.read_text("utf-8"))
    assert [link for link in links if not leads_somewhere(link, page, page.parent)] == []


def test_the_pages_that_the_code_names_exist():
    named = {
        (link, source)
        for folder in ("agent", "training", "benchmarks", "configs", "deploy")
        for source in (ROOT / folder).rglob("*")
        if source.is_file() and source.suffix != ".pyc"
        for link in re.findall(r"docs/[\w-]+\.md(?:#[\w-]+)?", source.read_text("utf-8", "ignore"))
    }
    assert named
    assert [(link, source) for link, source in named if not leads_somewhere(link, source, ROOT)] == []


def test_every_command_and_option_is_named():
    assert unnamed(command_names(get_command(app)), *PAGES[2:]) == set()


@pytest.mark.parametrize(
    ("page", "tables"),
    [
        ("configuration.md", [Config, BrokerConfig, WebConfig, StationConfig]),
        ("devices.md", [Source, Calibration, Register, StatusRegister]),
        ("alerts.md", [Rule]),
        ("notifications.md", [NotifyConfig, CapConfig]),
    ],
)
def test_every_configuration_key_is_named(page, tables):
    keys = [field.alias or name for table in tables for name, field in table.model_fields.items()]
    assert unnamed(keys, page) == set()


@pytest.mark.parametrize("schema", sorted(DOCS.glob("schemas/*.json")), ids=lambda path: path.stem)
def test_every_message_key_is_named(schema):
    assert unnamed(schema_keys(json.loads(schema.read_text("utf-8"))), "messages.md") == set()


def test_every_metric_and_published_flag_is_named():
    assert unnamed(METRICS, "field-guide.md") == set()
    assert unnamed(flag_names(~UNSETTLED), "quality.md") == set()


def test_the_how_tos_network_and_route_make_a_configuration(tmp_path, hazecast):
    (tmp_path / "stations.csv").write_text(examples("city.md", "csv"))
    path = tmp_path / "hazecast.toml"
    assert hazecast("init", "--network", tmp_path, "--embedded", "--config", path).returncode == 0
    path.write_text(path.read_text() + examples("home.md", "toml"))
    config = load_config(path)
    assert [station.uses_neighbours for station in config.stations] == [True, True]
    assert [route.label for route in config.routes] == ["notify[1] (ntfys)"]


def test_the_python_how_to_runs(tmp_path, monkeypatch):
    (tmp_path / "station.csv").write_text(station_csv(simulate(240)))
    monkeypatch.chdir(tmp_path)
    Path("how_to.py").write_text(examples("python.md", "python"))
    names = runpy.run_path("how_to.py")
    assert set(names["result"].summary["pollutant"]) == set(POLLUTANTS)
    assert names["mine"]["q50"].notna().all()
