"""`health`, about a station's data and forecasts, and the status of the agent itself."""

from collections.abc import Collection, Mapping
from datetime import UTC, tzinfo
from secrets import token_hex
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from hazecast import __version__
from hazecast.air.hours import HOUR, LIFETIME, rfc3339
from hazecast.forecasting.hourly.calibration import Skill
from hazecast.messages.envelope import Envelope, Time, envelope
from hazecast.messages.live import SampleHealth

HEALTH_LIFETIME = HOUR // 2
HEARTBEAT_LIFETIME = 180


Status = Literal["ok", "faulty", "maintenance", "stale", "no_data"]
SkillSource = Literal["issued", "backtest"]


class RecentSkill(TypedDict):
    """Over the last 30 days: `skill` is 1 - MAE / MAE of persistence, `coverage` the share within q10-q90."""

    skill: float | None
    coverage: float | None
    cases: int


class HealthBody(TypedDict):
    name: str
    timezone: str
    status: Status
    last_reading: Time | None
    data_age: int | None
    last_hour: Time | None
    faults: dict[str, list[str]]
    maintenance_until: Time | None
    rejected: dict[str, int]
    last_rejection: str | None
    clock_offsets: dict[str, int]  # by source: the seconds by which its clock is ahead, and its times are corrected
    model: str | None
    skill: dict[str, RecentSkill]
    skill_source: NotRequired[SkillSource]  # 0.1.0 has none, and gives a backtest
    silent: NotRequired[dict[str, Time]]  # pollutants whose samples have stopped, with the time of the last
    first_hour_due: NotRequired[Time]  # while samples come, but the last hour has no pollutant
    maintained: NotRequired[list[str]]  # the quantities under maintenance


class HealthMessage(Envelope, HealthBody):
    """`data_age` is in seconds at `issued`; `faults` are the last hour's; `rejected` counts since the agent began."""


class AgentMessage(TypedDict):
    """`online` is renewed every minute. `offline` is the broker's doing, or a clean stop, and never expires."""

    schema: Literal[1]
    id: str
    agent: str
    status: Literal["online", "offline"]
    issued: Time
    expires: Time | None
    version: str
    started: NotRequired[Time]  # tells two agents with one id apart
    problems: dict[str, str]
    totals: dict[str, int]


def health_message(
    station: str,
    *,
    name: str,
    zone: tzinfo,
    last_reading: float | None,
    last_hour: int | None,
    faults: dict[str, list[str]],
    maintenance_until: float | None,
    rejected: Mapping[str, int],
    last_rejection: str | None,
    clock_offsets: Mapping[str, int],
    model: str | None,
    skill: Mapping[str, Skill],
    issued: float,
    skill_source: SkillSource = "backtest",
    maintained: Collection[str] = (),
    samples: SampleHealth | None = None,
) -> HealthMessage:
    """Return a station's `health` message."""

    def moment(time: float | None) -> str | None:
        return None if time is None else rfc3339(time, zone)

    body: HealthBody = {
        "name": name,
        "timezone": str(zone),
        "status": "ok",
        "last_reading": moment(last_reading),
        "data_age": None if last_reading is None else round(issued - last_reading),
        "last_hour": moment(last_hour),
        "faults": faults,
        "maintenance_until": moment(maintenance_until),
        "rejected": dict(rejected),
        "last_rejection": last_rejection,
        "clock_offsets": {source.strip() or station: seconds for source, seconds in clock_offsets.items()},
        "model": model,
        "skill": {
            name: {"skill": one.skill, "coverage": one.coverage, "cases": one.cases} for name, one in skill.items()
        },
        "skill_source": skill_source,
    }
    if samples and samples.silent:
        body["silent"] = samples.silent
    if samples and samples.first_hour_due:
        body["first_hour_due"] = rfc3339(samples.first_hour_due, zone)
    if maintenance_until is not None:
        body["maintained"] = sorted(maintained)
        body["status"] = "maintenance"
    elif last_reading is None:
        body["status"] = "no_data"
    elif issued - last_reading >= LIFETIME - HOUR or (samples and samples.stopped):
        body["status"] = "stale"
    elif faults:
        body["status"] = "faulty"
    return {**envelope(station, body, issued=issued, expires=issued + HEALTH_LIFETIME, zone=zone), **body}


def agent_message(
    agent: str,
    *,
    online: bool,
    problems: Mapping[str, str],
    totals: Mapping[str, int],
    issued: float,
    started: str = "",
) -> AgentMessage:
    """Return an agent's status message."""
    return {
        "schema": 1,
        "id": token_hex(10),
        "agent": agent,
        "status": "online" if online else "offline",
        "issued": rfc3339(issued, UTC),
        "expires": rfc3339(issued + HEARTBEAT_LIFETIME, UTC) if online else None,
        "version": __version__,
        "started": started or rfc3339(issued, UTC),
        "problems": dict(problems),
        "totals": dict(totals),
    }
