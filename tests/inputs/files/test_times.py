import copy
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

BERLIN = ZoneInfo("Europe/Berlin")


def table(stamps, header="date,pm25"):
    return "\n".join([header, *(f"{stamp},{row}" for row, stamp in enumerate(stamps))]) + "\n"


def every(start, count, minutes=60, zone=UTC):
    first = datetime.fromisoformat(start).replace(tzinfo=UTC)
    return [(first + timedelta(minutes=minutes * step)).astimezone(zone) for step in range(count)]


def walls(*arguments, **options):
    return [f"{moment:%Y-%m-%d %H:%M}" for moment in every(*arguments, **options)]


@pytest.mark.parametrize(
    "stamp",
    [
        "2024-03-15 14:00",
        "2024/3/15 14:00:00.000",
        "2024-03-15T13:59:59.997",
        "15.03.2024 14.00",
        "15.03.24 14:00 Uhr",
        "15/03/2024 14h00",
        "3/15/2024 2:00 PM",
        "3/15/2024 2 p.m.",
        "15-Mar-24 14:00",
        "15 März 2024 14:00",
        "15 de marzo de 2024 14:00",
        '"Fri, 15 Mar 2024 14:00:00 GMT"',
        '"March 15th, 2024 at 2:00pm"',
        "14:00 15/03/2024",
        "2024年3月15日14时",
        "2024/3/15 下午 2:00",
        "2024. 3. 15. 14:00",
        "２０２４-０３-１５ １４:００",
        "2024031514",
        "202403151400",
        "20240315T140000Z",
        "2024-03-15 22:00 +0800",
        "2024-03-15 09:00:00 EST",
        "2024-03-15 19:30 UTC+5:30",
        "1710511200",
        "1710511200000",
        "1710511200000000000",
        "45366.583333",
    ],
)
def test_spellings_of_one_time(read, stamp):
    assert read(table([stamp]), "UTC").times == ["2024-03-15T14:00:00+00:00"]


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Date,Hour", ["2024-03-15,0", "2024-03-15,1"]),
        ("Date,Hour", ["2024-03-15,1", "2024-03-15,2", "2024-03-15,24"]),
        ("Date,Time", ["2024-03-15,0", "2024-03-15,100"]),
        ("Date,Time", ["2024-03-15,0", "2024-03-15,0.041666667"]),
        ("Date,Time", ["2024-03-15 00:00:00,12:00 AM", ",1:00 AM"]),
        ("Date,Time", ["2024-03-15,00:00-01:00", "2024-03-15,01:00-02:00"]),
        ("Uhrzeit,Datum", ["00.00.00,15.03.24", "01.00.00,15.03.24"]),
        ("Date,Start,End", ["2024-03-15,00:00,01:00", "2024-03-15,01:00,02:00"]),
        ("Year,Month,Day,Hour,Minute", ["2024,3,15,0,0", "2024,3,15,1.0,0"]),
        ("End time", ["2024-03-15 01:00", "2024-03-15 02:00"]),
        ("Time (hour ending)", ["2024-03-15 01:00", "2024-03-15 02:00"]),
    ],
)
def test_times_in_several_columns(read, header, rows):
    result = read(table(rows, header + ",pm25"), "UTC")
    assert (result.times[0], result["pm25"][:2]) == ("2024-03-15T00:00:00+00:00", [0, 1])


def test_zoneless_times_need_a_zone(read, refusal):
    text = table(["2024-03-15 14:00"])
    assert "--timezone" in refusal(text)
    assert "--timezone" in refusal("Exported 2024-04-01 09:30 UTC\n" + text)
    assert "--timezone" in refusal(table(["2024-03-15 14:00 IST"]))
    assert read(text, "UTC+8").times == ["2024-03-15T14:00:00+08:00"]
    assert read(text, default_zone=BERLIN).times == ["2024-03-15T14:00:00+01:00"]


@pytest.mark.parametrize(
    "text",
    [
        "Time zone: Europe/Berlin\ndate,pm25\n2024-03-15 14:00,1",
        "All times are CET\ndate,pm25\n2024-03-15 14:00,1",
        '"Date Time, GMT+01:00",pm25\n2024-03-15 14:00,1',
        "date,pm25\nUTC+1,ug/m3\n2024-03-15 14:00,1",
        "date,timezone,pm25\n2024-03-15 14:00,Europe/Berlin,1",
        "date,UTC offset,pm25\n2024-03-15 14:00,1,1",
        "date local,date utc,pm25\n2024-03-15 14:00,2024-03-15 13:00,1",
    ],
)
def test_a_stated_zone_is_enough_and_outranks_the_option(read, text):
    assert read(text).times == ["2024-03-15T14:00:00+01:00"]
    assert read(text, "Asia/Tokyo").times == ["2024-03-15T22:00:00+09:00"]


@pytest.mark.parametrize("minutes", [60, 15])
@pytest.mark.parametrize("start", ["2024-03-30T20:00", "2024-10-26T20:00"])
@pytest.mark.parametrize("direction", [1, -1])
def test_zoneless_times_pass_through_clock_changes(read, start, minutes, direction):
    moments = every(start, 600 // minutes, minutes, BERLIN)
    rows = [f"{moment:%Y-%m-%d %H:%M},{row * minutes // 60}" for row, moment in enumerate(moments)]
    assert read("\n".join(["date,pm25", *rows[::direction]]), "Europe/Berlin")["pm25"] == list(range(10))


def test_a_clock_that_ignores_summer_time_is_noticed(read, refusal):
    text = table(walls("2024-03-31T00:00", 6))
    assert "--timezone=+01:00" in refusal(text, "Europe/Berlin")
    assert read(text, "+01:00")["pm25"] == list(range(6))


def test_changing_offsets_come_back_row_by_row(read):
    text = table([moment.isoformat() for moment in every("2024-03-25T00:00", 5500, zone=BERLIN)], "time,pm25")
    result = read(text)
    assert result.csv == text
    zone = copy.deepcopy(result.hours.zone)
    for time in result.hours.times.tolist():
        ours, real = datetime.fromtimestamp(time, zone), datetime.fromtimestamp(time, BERLIN)
        assert (ours.timestamp(), ours.hour, ours.fold, ours.dst()) == (
            time,
            real.hour,
            real.fold,
            real.dst(),
        )


def test_half_hour_zone_in_utc_keeps_its_instants(read):
    text = table(["2024-03-15T04:30:00+00:00", "2024-03-15T05:30:00+00:00"], "time,pm25")
    assert read(text).csv == text
    assert read(text, "Asia/Kolkata").times[0] == "2024-03-15T10:00:00+05:30"


def test_day_or_month_first_is_never_guessed(read, refusal):
    text = table(["01/02/2024 23:00", "02/02/2024 00:00"])
    assert "--dates day-first or --dates month-first" in refusal(text, "UTC")
    assert read(text, "UTC", dates="day-first").times[0].startswith("2024-02-01")
    assert read(text, "UTC", dates="month-first").times[0].startswith("2024-01-02")
    assert read(text.replace("date", "date (dd/mm/yyyy)"), "UTC").times[0].startswith("2024-02-01")
    assert read(text.replace("/", "."), "UTC").times[0].startswith("2024-02-01")


@pytest.mark.parametrize("layout", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%y-%m-%d"])
def test_a_thirteenth_day_settles_the_order(read, layout):
    stamps = [moment.strftime(layout + " %H:%M") for moment in every("2024-03-12T00:00", 30)]
    assert read(table(stamps), "UTC").times[0] == "2024-03-12T00:00:00+00:00"


def test_dates_in_two_orders_are_refused(refusal):
    stamps = [f"{date} {hour}:00" for date in ("13/03/2024", "03/14/2024") for hour in range(24)]
    assert "write them all one way" in refusal(table(stamps), "UTC")


def test_dates_that_a_spreadsheet_half_converted_are_restored(read):
    stamps = ["2024-12-03 22:00", "2024-12-03 23:00", "13/03/2024 00:00", "13/03/2024 01:00"]
    assert read(table(stamps), "UTC").times == [moment.isoformat() for moment in every("2024-03-12T22:00", 4)]


@pytest.mark.parametrize("year", ["2025", "2042", "2204", "0224", "1970", "2023"])
@pytest.mark.parametrize("row", [0, 1, 20, 46, 47])
def test_one_mistyped_year_is_dropped(read, year, row):
    stamps = walls("2024-03-15T00:00", 48)
    stamps[row] = year + stamps[row][4:]
    result = read(table(stamps), "UTC")
    assert [value for value in result["pm25"] if value is not None] == [n for n in range(48) if n != row]
    assert len(result.hours) <= 48
    assert f"line {row + 2}" in result.notes


def test_a_mistyped_year_just_past_the_end_is_not_the_last_hour(read):
    stamps = walls("2023-01-01T00:00", 8760)
    stamps[30] = "2024" + stamps[30][4:]
    assert read(table(stamps), "UTC").times[-1] == "2023-12-31T23:00:00+00:00"


def test_a_long_outage_is_not_a_mistake(read):
    result = read(table(walls("2021-01-01T00:00", 100) + walls("2023-01-01T00:00", 30)), "UTC")
    assert result["pm25"][-1] == 129


@pytest.mark.parametrize(
    "text",
    [
        table(["2024-03-15", "2024-03-16"]),
        table(walls("2024-03-15T00:00", 5, minutes=1440)),
        table(walls("2024-03-15T09:00", 5, minutes=1440), "time,pm25"),
        table(["2024-03-15 00:00,2024-03-16 00:00"], "from,to,pm25"),
    ],
)
def test_daily_rows_are_refused_unless_each_is_an_hour(read, refusal, text):
    message = refusal(text, "UTC")
    assert "daily" in message
    assert "--period 60" in message
    assert read(text, "UTC", period=60)["pm25"][0] == 0


def test_stamps_option(read):
    assert read(table(walls("2024-03-15T09:00", 2)), "UTC", stamps="end").times[0].startswith("2024-03-15T08")


def test_many_unreadable_times_are_refused(refusal):
    stamps = walls("2024-03-15T00:00", 20) + [f"2024-03-16 {hour}:75" for hour in range(8)]
    assert "'2024-03-16 0:75' on line 22" in refusal(table(stamps), "UTC")


def test_an_hour_needs_45_minutes_at_any_pace(read):
    stamps = walls("2024-03-14T00:00", 24 * 60, minutes=1) + walls("2024-03-15T00:00", 24 * 6, minutes=10)
    lost = {*walls("2024-03-14T01:00", 15, 1), *walls("2024-03-14T02:00", 16, 1), "2024-03-15 01:10"}
    lost |= {"2024-03-15 02:20", "2024-03-15 02:40"}
    result = read("date,pm25\n" + "".join(f"{stamp},5\n" for stamp in stamps if stamp not in lost), "UTC")
    assert [hour for hour, value in enumerate(result["pm25"]) if value is None] == [2, 26]
    assert "dropped 2 hours with under 45 minutes" in result.notes


def test_an_hourly_column_in_a_faster_table(read):
    stamps = walls("2024-03-15T00:00", 60, minutes=5)
    rows = [f"{stamp},{7 if stamp.endswith(':00') else ''},20\n" for stamp in stamps]
    assert read("date,PM10,temp\n" + "".join(rows), "UTC")["pm10"] == [7] * 5


@pytest.mark.parametrize(
    "text",
    [
        "Station PARIS EST\ndate,pm25\n2024-03-15 00:00,0\n2024-03-15 01:00,1",
        table(["2024-03-15 00:00-01:00", "2024-03-15 01:00-02:00"]),
        table(["'15.03.2024','01:00'", "'15.03.2024','02:00'", "'15.03.2024','24:00'"], "Datum,Uhrzeit,pm25"),
        table(["2024-03-14T24:00:00Z", "2024-03-15T01:00:00Z"], "time,pm25"),
    ],
)
def test_what_only_looks_like_a_zone_or_an_end(read, text):
    result = read(text, "UTC")
    assert (result.times[0], result["pm25"][:2]) == ("2024-03-15T00:00:00+00:00", [0, 1])


@pytest.mark.parametrize(
    "text",
    [
        table([*(f"2024,3,15,{hour}" for hour in range(6)), ",18,90,115"], "year,month,day,hour,pm25"),
        table(["45366,00:00", "45366,01:00"], "Date,Time,pm25"),
        table(["2024-03-15T00:00Z,2024-03-15T01:00Z", "2024-03-15T01:00Z,2024-03-15T02:00Z"], "alku,loppu,pm25"),
        table(
            [f"2024-03-15 0{h}:00,2024-03-15,0{h}:00" for h in (1, 2)] + ["2024-03-16 00:00,2024-03-15,24:00"],
            "stamp,date,time,pm25",
        ),
    ],
    ids=["totals", "serial date", "unknown word for end", "24:00 in a second clock"],
)
def test_what_else_stands_beside_the_times(read, text):
    result = read(text, default_zone=UTC)
    assert (result.times[0], result["pm25"][:2]) == ("2024-03-15T00:00:00+00:00", [0, 1])


def test_dates_overrule_their_publisher_s_habit(read):
    title = "Data supplied by UK-AIR\n"
    assert read(title + table(["1/2/2024 23:00"]), "UTC").times[0].startswith("2024-02-01")
    assert read(title + table(["1/13/2024 23:00"]), "UTC").times[0].startswith("2024-01-13")
