"""The headline and the overview, from made-up hourly means."""

import re
from xml.etree import ElementTree

from hazecast.air.closing import Maintenance
from hazecast.air.hours import HOUR
from hazecast.field.status.stored import survey
from hazecast.service.history import begin_maintenance
from hazecast.web.pages import Pages
from support.harness import NOON, ONE_STATION, hourly
from support.networks import station_tables
from support.offline import OfflineAgent

INDEX_RULE = '[[alert]]\nid = "index"\npollutant = "index"\nabove = 100\n'


def fill(agent, hours):
    """Sends the hours that end at noon."""
    for age, values in enumerate(hours, -len(hours)):
        agent.send(hourly(NOON + age * HOUR, **values), NOON + 10)
    agent.run_at(NOON + 30 * 60)


def words(agent, section):
    page = Pages(agent.config, agent.health).station(
        agent.store, agent.registry.station("yard"), NOON + 1800, alone=True
    )
    return " ".join(re.sub(r"<[^>]+>|^[^>]*>", " ", page.partition(section)[2].partition("</section>")[0]).split())


def overview(agent):
    summaries = [
        summary for summary, _ in survey(agent.config, agent.store, agent.registry.stations.values(), NOON + 1800)
    ]
    return summaries[0], Pages(agent.config, agent.health).overview(summaries, {}, NOON + 1800)


def test_with_one_pollutant_the_headline_is_the_alerts_figure_and_all_ahead_is_graded(tmp_path):
    with OfflineAgent(tmp_path, ONE_STATION + INDEX_RULE, 'standard = "in-naqi"') as agent:
        fill(agent, [{"pm25": 200 + hour % 7} for hour in range(60)] + [{"pm25": 20}])
        alert = agent.last("alert/index")
        assert f"{alert['value']:.0f} Very Poor" in words(agent, "card hero")
        assert "Indicative." in words(agent, "card hero")
        assert "Very Poor, indicative" in words(agent, 'id="ahead"')
        assert words(agent, 'id="outlook"').count("*") == 3


def test_a_new_stations_headline_does_not_lack_what_sets_it(tmp_path):
    with OfflineAgent(tmp_path, top='standard = "us-epa"') as agent:
        fill(agent, [{"pm25": 8, "pm10": 12}])
        text = words(agent, "card hero")
    assert "set by PM2.5. Indicative." in text
    assert not re.search(r"Without PM2\.5|[a-z]\.[A-Z]", text)


def test_the_map_has_a_dot_for_each_placed_station_and_rings_an_alert(tmp_path):
    with OfflineAgent(tmp_path, station_tables(["yard", "west"]) + ONE_STATION.replace("yard", "unplaced")) as agent:
        fill(agent, [{"pm25": 200 + hour} for hour in range(3)])
        summary, page = overview(agent)
    dots = ElementTree.fromstring(page[page.index("<svg") : page.index("</svg>") + 6]).findall("a")
    assert [dot.get("href") for dot in dots] == ["station?id=west", "station?id=yard"]
    fills = [[circle.get("fill", "ring") for circle in dot.findall("circle")] for dot in dots]
    assert fills == [["transparent"], ["ring", summary.headline.colour]]


def test_maintenance_on_the_thermometer_hides_no_stuck_sensor(tmp_path):
    with OfflineAgent(tmp_path) as agent:
        span = Maintenance(NOON - HOUR, NOON + HOUR, ("temperature",))
        begin_maintenance(agent.store, agent.registry.station("yard"), span, NOON)
        fill(agent, [{"pm25": 30, "no2": 20 + hour % 5 + 900 * (hour == 29), "temperature": 5} for hour in range(30)])
        summary, page = overview(agent)
        assert (summary.condition, agent.last("health")["maintained"]) == ("faulty", ["temperature"])
    assert "PM2.5 unusable: stuck on one value" in page
    assert "NO2 suspect: sudden spike" in page
