import re
import subprocess
import sys
import time
from datetime import UTC
from pathlib import Path

from hazecast.aqi.index import hourly_index
from hazecast.aqi.standards import load_standard
from hazecast.messages.alert import trial_alert
from support.factories import NONE, made_up_hours

DOCS = Path(__file__).resolve().parents[2] / "docs"


def example(page, language):
    return re.search(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)[1]


def test_the_example_table_gives_an_index(tmp_path):
    (tmp_path / "quarry.toml").write_text(example("standards.md", "toml"))
    index = hourly_index(load_standard("quarry.toml", tmp_path), made_up_hours(pm10=[100, 101, 191]), NONE)
    assert index.value.tolist() == [1, 2, 3]


def test_the_subscriber_prints_each_current_alert_once(broker, listener):
    script = example("messages.md", "python").replace("1883", str(broker.port))
    _, first = trial_alert("first", UTC, time.time())
    listener.publish("hazecast/first/alert/smog", first, retain=True)
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True) as subscriber:
        try:
            assert "first" in subscriber.stdout.readline()
            listener.publish("hazecast/first/alert/smog", first)
            listener.publish("hazecast/expired/alert/smog", trial_alert("expired", UTC, 0)[1])
            listener.publish("hazecast/last/alert/smog", trial_alert("last", UTC, time.time())[1])
            assert "last" in subscriber.stdout.readline()
        finally:
            subscriber.kill()
