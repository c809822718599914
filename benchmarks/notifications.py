"""Counts what a route is told of PM2.5 above 75 ug/m3 or, with no file, times a warning's way to a webhook.

    python benchmarks/notifications.py [DATA/station.csv@2019-07-01 ...]

The date after a station file is its first origin; earlier hours are only history.
"""

import argparse
import statistics
import sys
import time
from collections import Counter
from datetime import UTC
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from accuracy import station_of
from alerts import RULE, evidence_of
from hazecast.air.hours import HOUR, WEEK_HOURS
from hazecast.alerts.episodes import Evidence
from hazecast.alerts.evaluation import PollutionEvent
from hazecast.alerts.rules import threshold_of
from hazecast.aqi.standards import load_standard
from hazecast.forecasting.bundle import load_bundle
from hazecast.messages.alert import alert_message
from hazecast.notifications.news import Heard, after_telling, follow, is_news
from hazecast.verification.watches import onset_rows, replay
from support import harness
from support.services import Webhook, route

WARNINGS = 10


def count(name: str, seen: list[Evidence]) -> None:
    standard = load_standard("cn-2012")
    threshold, heard, counts = threshold_of(RULE, standard), Heard(), Counter()
    onsets = {seen[row].hour for row in onset_rows(seen)}
    for now, episodes in replay(seen, RULE.probability):
        for episode in episodes:
            message = alert_message(name, PollutionEvent(RULE.id, threshold, episode), standard, UTC, now)
            heard = follow(heard, message)
            news = is_news(heard, message, now)
            onset = episode.notify and episode.state == "warning" and episode.evidence.hour in onsets
            counts.update(notifying=episode.notify, told=news, onsets_left_out=onset and not news)
            counts.update(ends_left_out=episode.state == "clear" and heard.warned and not news)
            if news:
                heard = after_telling(heard, message, now)
    weekly = (each * WEEK_HOURS / len(seen) for each in (len(onsets), counts["notifying"], counts["told"]))
    print(
        f"| {name} |",
        *(f"{each:.1f} |" for each in weekly),
        f"{counts['onsets_left_out']} | {counts['ends_left_out']} |",
    )


def time_warnings(folder: Path, stations: int) -> None:
    with harness.Broker(folder) as broker, harness.Listener(broker.config) as listener, Webhook() as hook:
        tables = (
            harness.stations(stations)
            + harness.SMOG_RULE
            + "probability = 1\n"
            + route(hook.url, "everything = true", 'rules = "smog"')
        )
        with harness.Agent(folder, broker.port, tables, clock=harness.NOON) as agent:
            agent.online(listener)
            delays = []
            for hour in range(2 * WARNINGS):
                agent.set_clock(harness.NOON + (hour + 1) * HOUR + 30)
                time.sleep(1.5)
                sent = time.perf_counter()
                listener.send(
                    harness.hourly(harness.NOON + hour * HOUR, pm25=(50 if hour % 2 else 90) + hour / 10), "s0"
                )
                harness.wait_for(lambda: any(" s0" in one["title"] and one["arrived"] > sent for one in hook.asked))  # noqa: B023
                delays.append(hook.asked[-1]["arrived"] - sent)
            median, worst = statistics.median(delays[::2]), max(delays[::2])
            print(
                f"{stations} station(s): median {median:.2f} s, worst {worst:.2f} s, peak {agent.peak_memory():.1f} MB"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("stations", nargs="*", metavar="FILE[@DATE]")
    if files := parser.parse_args().stations:
        print("| station | onsets a week | notifying messages | told by default | onsets left out | ends left out |")
        for name, raw, since in map(station_of, files):
            count(name, evidence_of(raw, since, load_bundle()))
        return
    for stations in (1, 2):
        with TemporaryDirectory() as folder:
            time_warnings(Path(folder), stations)


if __name__ == "__main__":
    main()
