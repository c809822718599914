from pathlib import Path

import pytest

from hazecast.config.loading import load_config
from hazecast.errors import InputError
from support.harness import ONE_STATION

EXAMPLES = sorted((Path(__file__).parents[2] / "configs").glob("*.toml"))


def written(folder, text, encoding="utf-8"):
    (folder / "hazecast.toml").write_text(text, encoding)
    return folder / "hazecast.toml"


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_load(path):
    assert load_config(path).state_dir == path.parent / "state"


def test_every_problem_is_listed_with_its_key(tmp_path, hazecast):
    text = """
        standard = "us"
        [broker]
        prot = 1883
        pasword = "hunter2"
        [[station]]
        id = "a/b"
        timezone = "Berlin"
        [[station]]
        id = "a/b"
        [[station.source]]
        topic = "tele/x"
        format = "tasmotta"
    """
    result = hazecast("run", "--config", written(tmp_path, text))
    assert result.returncode == 2
    for expected in (
        "standard: ",
        "broker.prot: unknown key; did you mean port?",
        "broker.pasword: unknown key; did you mean password?",
        "station[1].id: ",
        "station[1].timezone: 'Berlin' is not a time zone",
        "station[2].timezone: is missing",
        "station[2].source[1].format: ",
        "station.id: 'a/b' is used 2 times",
    ):
        assert expected in result.stderr
    assert "hunter2" not in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            '[broker]\nembedded = true\nhost = "0.0.0.0"\n' + ONE_STATION,
            "only with a username and a password",
        ),
        ('[broker]\nhost = "mqtt://box"\n' + ONE_STATION, "without mqtt://"),
        ('[broker]\nusername = "u"\npassword_file = "nowhere"\n' + ONE_STATION, "nowhere does not exist"),
        ('[station]\nid = "yard"\ntimezone = "UTC"', "two pairs of brackets"),
        (ONE_STATION.replace("yard", "_agent"), "does not start with _"),
        (ONE_STATION.replace("yard", "{device}"), "needs a .*source"),
        (
            ONE_STATION + '[[alert]]\nid = "a"\npollutant = "pm25"\nabove = 9\nstations = ["yrad"]',
            "no station 'yrad'",
        ),
        ("", "station: is missing"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load_config(written(tmp_path, text))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_any_editor_gives_the_same_configuration(tmp_path, encoding):
    config = load_config(written(tmp_path, ONE_STATION + 'name = "Köln-Süd, Straße"\r\n', encoding))
    assert config.stations[0].name == "Köln-Süd, Straße"


def test_naming_a_certificate_turns_tls_on(tmp_path):
    (tmp_path / "ca.pem").touch()
    broker = load_config(written(tmp_path, '[broker]\nca_file = "ca.pem"\n' + ONE_STATION)).broker
    assert (broker.secure, broker.address) == (True, ("127.0.0.1", 8883))
