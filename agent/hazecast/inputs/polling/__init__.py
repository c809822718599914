"""Fetches a payload from a device that sends none by itself. It is then decoded like any message."""

from hazecast.inputs.devices import Source

TIMEOUT_SECONDS = 8.0  # for the whole poll, and less than the shortest `every`


def fetch(source: Source) -> bytes:
    """Return what the source says now, or raise an InputError that names the cause and no secret."""
    assert source.url
    if source.format == "modbus":
        from hazecast.inputs.polling.modbus import read_device

        return read_device(source, TIMEOUT_SECONDS)
    from hazecast.inputs.polling.http import get

    return get(source.url, source.header_file, TIMEOUT_SECONDS)
