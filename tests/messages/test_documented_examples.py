import re
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import yaml
from jinja2 import Template

from hazecast.air.hours import HOUR, rfc3339
from hazecast.aqi.index import hourly_index
from hazecast.aqi.standards import load_standard
from hazecast.messages.alert import trial_alert
from support.alert_scenario import AlertScenario
from support.factories import NONE, made_up_hours

DOCS = Path(__file__).resolve().parents[2] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_example_table_gives_an_index(tmp_path):
    (tmp_path / "quarry.toml").write_text(example("standards.md", "toml"))
    index = hourly_index(load_standard("quarry.toml", tmp_path), made_up_hours(pm10=[100, 101, 191]), NONE)
    assert index.value.tolist() == [1, 2, 3]


def episode():
    """The messages of a warning, its renewal, a worse grade and its end, all current."""
    yard = AlertScenario()
    yard.hours(pm25=[80, 81, 120, 50])
    return [message | {"expires": rfc3339(time.time() + HOUR, UTC)} for message in yard.sent()]


def test_the_subscriber_tells_an_active_warning_and_repeats_nothing_at_a_start(broker, listener, tmp_path):
    script = example("messages.md", "python").replace("1883", str(broker.port))
    _, renewal, worse, clear = episode()
    listener.publish("hazecast/expired/alert/smog", trial_alert("expired", UTC, 0)[1], retain=True)
    listener.publish("hazecast/over/alert/smog", clear, retain=True)
    listener.publish("hazecast/yard/alert/smog", renewal, retain=True)
    for start, (already, sent) in enumerate([([renewal], [worse]), ([], [clear])]):
        marker = trial_alert(f"start{start}", UTC, time.time())[1]
        listener.publish(f"hazecast/start{start}/test-alert", marker, retain=True)
        with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, cwd=tmp_path) as run:
            try:
                printed = {run.stdout.readline().strip() for _ in range(len(already) + 1)}
                assert printed == {message["text"] for message in (*already, marker)}
                for message in sent * 2:
                    listener.publish("hazecast/yard/alert/smog", message, retain=True)
                assert run.stdout.readline().strip() == sent[0]["text"]
            finally:
                run.kill()


def test_the_automation_tells_an_active_warning_and_repeats_nothing():
    automation, helper, told = yaml.safe_load(example("messages.md", "yaml")), ["unknown"], []
    names = {"states": lambda _: helper[-1], "as_datetime": datetime.fromisoformat, "now": lambda: datetime.now(UTC)}
    _, renewal, worse, clear = episode()
    for alert in (clear, renewal, renewal, worse, worse, None, clear, clear):
        names["trigger"] = {"payload_json": alert} if alert else {}
        if Template(automation["conditions"]).render(names).strip() == "True":
            tell, remember = (action["data"] for action in automation["actions"])
            told.append(Template(tell["message"]).render(names))
            helper.append(Template(remember["value"]).render(names))
    assert told == [renewal["text"], worse["text"], clear["text"]]
