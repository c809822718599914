"""`hazecast reproduce aqi`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hazecast_training.cli.extra import make_out_folder, require_train_extra


def aqi(
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Daily values: City, Date, AQI and the pollutants.")],
    seeds: Annotated[int, Option(min=1, metavar="N", help="How many times each network is trained.")] = 5,
    epochs: Annotated[int, Option(min=1, metavar="N", help="How long each network is trained.")] = 80,
    out: Annotated[Path, Option(metavar="DIR", help="Where the plots go.")] = Path("aqi-plots"),
) -> None:
    """Next-day AQI of five Indian cities by the fractional-gradient RNN, a Keras LSTM and persistence.

    \b
    Examples:
      hazecast reproduce aqi india-city-day.csv                         about 7 minutes
      hazecast reproduce aqi india-city-day.csv --seeds 1 --epochs 10   a quick look
    """
    require_train_extra()
    from hazecast_training.papers.aqi import KOLKATA_POLLUTANTS, city_findings, pollutant_findings
    from hazecast_training.papers.aqi_cities import TEST_DAYS, TRAINING_DAYS, read_cities
    from hazecast_training.papers.aqi_report import error_tables, plot, training_table

    cities = {city.name: city for city in read_cities(files)}
    make_out_folder(out)

    by_city = {}
    for name in TEST_DAYS:
        if name not in cities:
            print(f"{name}: left out: too few days of AQI", file=sys.stderr)
            continue
        print(f"{name}: training on {cities[name].days['AQI'].iloc[:TRAINING_DAYS].count()} days", file=sys.stderr)
        by_city[name] = city_findings(cities[name], seeds, epochs)
        plot(out / f"{name.lower()}-aqi.png", f"AQI of {name}", by_city[name])
    print("# Table 2: next-day AQI\n")
    print(f"Mean +/- standard deviation of the seeds ({seeds}), after {epochs} epochs.\n")
    print(f"{error_tables(by_city)}\n\n{training_table(by_city)}", flush=True)

    by_pollutant = {}
    for name in KOLKATA_POLLUTANTS:
        if (kolkata := cities.get("Kolkata")) and kolkata.can_test(name):
            by_pollutant[name] = pollutant_findings(kolkata, name, seeds, epochs)
            plot(out / f"kolkata-{name.lower()}.png", f"{name} in Kolkata", by_pollutant[name])
    if by_pollutant:
        print(f"\n# Table 3: Kolkata's pollutants\n\n{error_tables(by_pollutant)}")
    print(f"plots are in {out}", file=sys.stderr)
