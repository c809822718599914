"""Searches as release 0.1.0 saved them, on a made-up station."""

import shutil
from pathlib import Path

import numpy as np

from hazecast.inputs.station_file import station_csv
from hazecast_training.papers.grades import PAPER_SPACE
from hazecast_training.search.history import load_history
from hazecast_training.site_model import _search_without_identity
from support.factories import patterned_hours

STORED = Path(__file__).with_name("stored") / "search-format-1"


def test_an_experiment_resumes_each_of_its_searches(tmp_path, hazecast):
    hours = patterned_hours(600)
    hours.values[:] = hours.values.round(1)
    hours.values[:, 1:] = np.nan
    (tmp_path / "station.csv").write_text(station_csv(hours))
    shutil.copytree(STORED, tmp_path / "run")
    options = ["--trials", "3", "--epochs", "2", "--workers", "1", "--out", "run"]
    done = hazecast("reproduce", "grades", "station.csv", *options, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("resuming after") == 5
    assert ": trial " not in done.stderr


def test_site_training_takes_over_only_an_old_search_of_its_own_space(tmp_path):
    assert len(_search_without_identity(STORED, PAPER_SPACE).trials) in (1, 3)
    assert _search_without_identity(STORED, {"dropout": (0, 0.1)}) is None
    newer = load_history(min(STORED.iterdir()))
    newer.identity = "of other data"
    newer.save(tmp_path / min(STORED.iterdir()).name)
    assert _search_without_identity(tmp_path, PAPER_SPACE) is None
