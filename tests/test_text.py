import pytest

from hazecast.config.loading import load_config
from hazecast.errors import InputError
from hazecast.text import read_toml
from support.harness import ONE_STATION

ANY_EDITOR = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
UNICODE = [(name, encoding) for name in ("yard", "µg/m³", "°C", "Łódź", "西安") for encoding in ANY_EDITOR]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(("name", "encoding"), UNICODE)
def test_toml_from_any_editor(tmp_path, name, encoding, line_end):
    path = tmp_path / "hazecast.toml"
    path.write_bytes(f'state_dir = "state"\n\n[[station]]\nname = "{name}"\n'.replace("\n", line_end).encode(encoding))
    assert read_toml(path) == {"state_dir": "state", "station": [{"name": name}]}


def test_a_comment_may_be_in_any_code_page(tmp_path):
    (tmp_path / "hazecast.toml").write_bytes("above = 75  # µg/m³".encode("cp1252"))
    assert read_toml(tmp_path / "hazecast.toml") == {"above": 75}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"a = 1\nb = \n", "line 2"),
        (b"a = " + b"[" * 5000, "nested"),
        (b"#" * 2_000_001, "2 MB"),
        (None, "cannot read"),
    ],
    ids=["syntax", "nesting", "size", "absent"],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, content, cause):
    path = tmp_path / "hazecast.toml"
    if content:
        path.write_bytes(content)
    with pytest.raises(InputError, match=cause) as raised:
        read_toml(path)
    assert str(path) in str(raised.value)


def test_a_value_in_an_old_code_page_is_refused_under_its_key(tmp_path):
    (tmp_path / "hazecast.toml").write_bytes(f'{ONE_STATION}name = "Zürich"'.encode("cp1252"))
    with pytest.raises(InputError, match=r"station\[1\]\.name: .* save the file as UTF-8"):
        load_config(tmp_path / "hazecast.toml")
