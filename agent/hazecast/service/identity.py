"""The agent's id, by which the broker knows its session, and how a copy of an agent comes by one of its own."""

import logging
import re
import socket
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from hashlib import blake2b
from pathlib import Path
from secrets import token_hex

from pydantic_core import from_json, to_json

from hazecast.config.schema import Config
from hazecast.errors import HazecastError
from hazecast.messages.envelope import if_current
from hazecast.messages.topics import agent_topic
from hazecast.mqtt.retained import retained_topics
from hazecast.storage.files import replace_file

log = logging.getLogger(__name__)

ID_FILE, OWNER_FILE = "agent-id", "agent-owner.json"
SYSFS = Path("/sys")


@dataclass(frozen=True)
class Owner:
    """The machine and state folder that an id belongs to. `configured` is the `agent_id` that it was made under."""

    id: str
    configured: str | None
    hardware: list[str]
    folder: str


def client_id(agent: str) -> str:
    """Return the name of an agent's session at the broker."""
    return f"hazecast-{agent}"


def known_agent_id(config: Config) -> str | None:
    """Return the configured id, or else the one that the agent made for itself."""
    if config.agent_id:
        owner = read_owner(config.state_dir)
        return owner.id if owner and owner.configured == config.agent_id else config.agent_id
    path = config.state_dir / ID_FILE
    return (path.read_text("utf-8").strip() if path.exists() else "") or None


def agent_id(config: Config) -> str:
    """Return the agent's id, and make one if it has none."""
    return known_agent_id(config) or take_new_id(config)


def claim_id(config: Config) -> str:
    """Return the id to start with: a new one, if the state folder is a copy of another agent's."""
    name, before = agent_id(config), read_owner(config.state_dir)
    here = _owner_here(config, name)
    # A configured id may have been moved to this machine on purpose, so it is given up only if it is in use.
    if before and before.id == name and _is_copy(before, here) and (not config.agent_id or _is_online(config, name)):
        return leave_id(config, name)
    if before and not here.hardware:  # a network adapter may come late
        here = replace(here, hardware=before.hardware)
    if here != before:
        with suppress(OSError):  # a full disk must not stop the start
            _write_owner(config.state_dir, here)
    return name


def leave_id(config: Config, name: str) -> str:
    """Leave an id to the agent that this one is a copy of, and return a new one."""
    new = take_new_id(config)
    log.warning(
        "this is a copy of the agent %s, so it is now %s; if that one is gone for good, run `hazecast agent forget %s`",
        *(name, new, name),
    )
    return new


def take_new_id(config: Config) -> str:
    """Make and keep an id. It is partly random, as gateways often share a host name."""
    stem = config.agent_id or re.sub(r"[^\w-]|^_", "-", socket.gethostname().split(".")[0])
    name = f"{stem[:24]}-{token_hex(3)}"
    keep_id(config, name, config.agent_id, config.state_dir)
    return name


def keep_id(config: Config, name: str, configured: str | None, folder: Path) -> None:
    """Make an id the state folder's own. Its files go to `folder`, which is that one or a draft of it."""
    replace_file(folder / ID_FILE, f"{name}\n".encode())
    _write_owner(folder, replace(_owner_here(config, name), configured=configured))


def read_owner(state_dir: Path) -> Owner | None:
    """Return whose the state folder was at its last start, if that is known."""
    try:
        return Owner(**from_json((state_dir / OWNER_FILE).read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return None


def hardware() -> list[str]:
    """Return digests of what a copy of the card cannot take along: the board's serial number, or its adapters' MACs.

    /etc/machine-id is on the card. A container has neither, so that a new one is not taken for a copy.
    """
    marks = [_read(SYSFS / "firmware/devicetree/base/serial-number")]
    if not marks[0].strip(b"0\0"):
        adapters = [path for path in (SYSFS / "class/net").glob("*") if (path / "device").exists()]
        marks = [_read(path / "address") for path in adapters if _read(path / "addr_assign_type") == b"0"]  # not random
    return sorted(blake2b(mark, digest_size=8).hexdigest() for mark in marks if mark.strip(b"0:"))


def _owner_here(config: Config, name: str) -> Owner:
    return Owner(name, config.agent_id, hardware(), str(config.state_dir.resolve()))


def _write_owner(state_dir: Path, owner: Owner) -> None:
    replace_file(state_dir / OWNER_FILE, to_json(asdict(owner), indent=2))


def _is_copy(before: Owner, here: Owner) -> bool:
    if before.hardware and here.hardware and set(before.hardware).isdisjoint(here.hardware):
        return True
    try:  # a folder that was moved has left nothing behind
        return not Path(before.folder).samefile(here.folder) and read_owner(Path(before.folder)) == before
    except OSError:
        return False


def _is_online(config: Config, name: str) -> bool:
    try:
        with retained_topics(config.broker) as broker:
            status = from_json(broker.read([agent_topic(name)])[agent_topic(name)])
        return status["status"] == "online" and if_current(status, time.time()) is not None
    except (HazecastError, KeyError, ValueError, TypeError):
        return False


def _read(path: Path) -> bytes:
    try:
        return path.read_bytes().strip()
    except OSError:
        return b""
