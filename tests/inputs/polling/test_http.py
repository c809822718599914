import ssl
from datetime import UTC

import pytest
import trustme
from pydantic import ValidationError

from hazecast.errors import InputError
from hazecast.inputs.devices import Source, decode
from hazecast.inputs.polling import http
from hazecast.inputs.polling.repeats import RepeatFilter
from inputs.devices.test_formats import NOW, encoded
from support.devices import WebDevice

AIR = {"pm25": 7}


def raw(data):
    return lambda request: request.wfile.write(data) and None


def redirect(place):
    return raw(f"HTTP/1.0 302 Found\r\nLocation: {place}\r\n\r\n".encode())


def test_headers_come_from_the_file_as_it_is_now(tmp_path):
    with WebDevice({"/": lambda request: request.headers["X-API-Key"]}) as device:
        for key in ("old", "new"):
            (tmp_path / "key").write_text(f"\ufeffX-API-Key: {key}\r\n\r\n", "utf-8")
            assert http.get(device.url, tmp_path / "key", 30) == f'"{key}"'.encode()
        (tmp_path / "key").write_text("made-up-secret")
        with pytest.raises(InputError, match="must be a header") as refused:
            http.get(device.url, tmp_path / "key", 30)
    assert "made-up-secret" not in str(refused.value)


def test_a_redirect_is_followed_only_within_the_same_service():
    with WebDevice({"/": AIR}) as other, WebDevice({"/new": AIR, "/old": redirect("/new")}) as device:
        assert http.get(f"{device.url}/old", None, 30) == encoded(AIR)
        for place in (other.url, f"http://localhost:{device.port}/new"):
            device.pages["/away"] = redirect(place)
            with pytest.raises(InputError, match="is not followed"):
                http.get(f"{device.url}/away", None, 30)
    assert other.requests == []


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        (lambda request: request.send_error(401), "HTTP 401 Unauthorized; check header_file"),
        (redirect("/?key=made-up-secret"), "redirects more than 3 times"),
        ("x" * 300_000, "larger than 256 KiB"),
        (raw(b"HTTP/1.0 200 OK\r\nContent-Length: 3\r\n\r\n12"), "cut short"),
        (raw(b"HTTP/1.0 200 OK\r\n\r\n"), "empty"),
        (raw(b"220 a mail server\r\n"), "not valid HTTP"),
        (lambda request: None, "connection was closed"),
    ],
    ids=lambda value: str(value)[:12] if isinstance(value, str) else "",
)
def test_a_bad_answer_is_named(page, cause):
    with WebDevice({"/?key=made-up-secret": page}) as device, pytest.raises(InputError, match=cause) as refused:
        http.get(f"{device.url}/?key=made-up-secret", None, 30)
    assert "made-up-secret" not in str(refused.value)


@pytest.mark.parametrize("start", [b"", b"HTTP/1.0 200 OK\r\nX: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_an_answer_that_never_ends_is_given_up(start):
    def trickle(request):
        request.wfile.write(start)
        while not device.stopped.wait(0.02):
            request.wfile.write(start and b"1")

    with WebDevice({"/": trickle}) as device, pytest.raises(InputError, match=r"no whole answer in 0\.3 s"):
        http.get(device.url, None, 0.3)


def test_https_needs_a_certificate_that_is_trusted(monkeypatch):
    authority, server, client = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").configure_cert(server)
    authority.configure_trust(client)
    with WebDevice({"/": AIR}, server) as device:
        with pytest.raises(InputError, match="certificate is not accepted"):
            http.get(device.url, None, 30)
        monkeypatch.setattr(http, "_tls", lambda: client)
        assert http.get(device.url, None, 30) == encoded(AIR)


def counts(name, *answers):
    """How many new readings each of these answers, ten seconds apart, holds."""
    source = Source(url="http://sensor.invalid/", format=name)
    repeats, found = RepeatFilter(source), []
    for number, payload in enumerate(map(encoded, answers)):
        readings = decode(source, source.name, payload, zone=UTC, arrived=NOW + 10 * number).readings
        found.append(len(repeats.new(readings, payload, NOW + 10 * number)))
    return found


def test_a_measurement_with_a_time_counts_once_until_it_is_corrected():
    first, second, corrected = ({"time": NOW - back, "pm25": value} for back, value in ((60, 1), (0, 1), (0, 2)))
    assert counts("json", [first], [first], [first, second], [first, corrected]) == [1, 0, 1, 1]


def test_a_measurement_with_an_age_counts_once():
    values = [{"value_type": "SDS_P2", "value": "6.5"}]
    ages = (170, 181, 190, 2, 12)
    assert counts("airrohr", *({"age": str(age), "sensordatavalues": values} for age in ages)) == [1, 0, 0, 1, 0]


def test_steady_air_with_no_time_is_no_silence():
    assert counts("json", AIR, AIR) == [1, 1]


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ({}, "either a topic"),
        ({"topic": "a", "url": "http://a/"}, "either a topic"),
        ({"topic": "a", "every": 10}, "go with a url"),
        ({"url": "http://a/", "every": 9}, "greater than or equal to 10"),
        ({"url": "192.168.1.50/json"}, "http://HOST/PATH"),
        ({"url": "file:///etc/hosts"}, "http://HOST/PATH"),
        ({"url": "http://me:pw@a/"}, "header_file"),
        ({"url": "http://a/", "header_file": "missing"}, "does not exist"),
        ({"url": "modbus://a/1"}, "registers go together"),
        ({"url": "modbus://a/300"}, "UNIT is 0 to 255"),
        ({"url": "modbus://a/1", "registers": {"o3": {"address": 1}}}, "needs the unit"),
    ],
)
def test_a_wrong_setting_is_refused(table, cause):
    with pytest.raises(ValidationError, match=cause):
        Source(**table)
