import math
from dataclasses import replace
from itertools import count
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hazecast.errors import HazecastError, InputError
from hazecast_training.search.launch import start_workers
from hazecast_training.search.report import write_report
from hazecast_training.search.samplers import AGENTS, METHODS
from hazecast_training.search.space import SPACE, position_of, settings_at
from hazecast_training.search.study import Search, run_search
from hazecast_training.search.trial import GRACE_EPOCHS, State
from support.toy_objectives import EPOCHS, FIRST, IDEAL, bowl, distance


def search(objective=bowl, *, space=SPACE, first=FIRST, data=7, folder=None, progress=len, **options):
    with start_workers(data, count=1) as workers:
        return run_search(Search(objective, space, first, **options), workers, folder, progress)


def tried(history):
    return [record.settings for record in history.trials]


def states(history):
    return [record.outcome.state for record in history.records.values()]


@given(st.fixed_dictionaries(dict.fromkeys(SPACE, st.floats(-1, 1))))
def test_every_position_has_settings_that_lead_back_to_themselves(position):
    settings = settings_at(position, SPACE, FIRST)
    assert settings_at(position_of(settings, SPACE), SPACE, FIRST) == settings


@pytest.mark.parametrize("method", METHODS)
def test_a_search_is_seeded_begins_with_trial_zero_and_returns_the_best_weights(method):
    history = search(method=method, trials=20)
    assert tried(history) == tried(search(method=method, trials=20))
    assert tried(history) != tried(search(method=method, trials=20, seed=1))
    assert (tried(history)[:AGENTS] == tried(search(method="tpe", trials=AGENTS))) == (method != "random")
    assert tried(history)[0] == FIRST
    assert len(set(tried(history))) == len(history.trials) == 20
    assert history.weights[0][:2].tolist() == [distance(history.best.settings), EPOCHS]
    assert history.curve[-1] == history.score < history.curve[0]


def test_the_first_trials_fall_in_different_fifths_of_each_range():
    starts = [record.position for record in search(trials=AGENTS).trials]
    for name in SPACE:
        assert sorted(int((start[name] + 1) / 2 * AGENTS) for start in starts) == list(range(AGENTS))


def test_hunter_prey_beats_random_search_on_a_shifted_bowl():
    def typical(method):
        return median(search(method=method, trials=60, seed=seed).score for seed in range(7))

    assert typical("hpo") < typical("random")


def test_trial_zero_may_lie_outside_the_space_and_fixes_what_is_not_searched():
    first = replace(IDEAL, learning_rate=0.0021, lstm_units=96)
    history = search(space={"learning_rate": (0.01, 0.05)}, first=first, trials=9)
    assert history.best.settings == first
    assert {(settings.lstm_units, settings.learning_rate) for settings in tried(history)} == {
        (96, 0.0021),
        (96, 0.01),
        (96, 0.05),
    }


@pytest.mark.parametrize("method", METHODS)
def test_a_small_space_is_used_up_with_no_point_trained_twice(method):
    trained = []

    def objective(data, settings, seed):
        trained.append(settings.lstm_layers)
        return bowl(data, settings, seed)

    search(objective, space={"lstm_layers": (1, 2, 3)}, method=method)
    assert sorted(trained) == [1, 2, 3]


def test_an_empty_space_trains_trial_zero_alone():
    assert tried(search(space={})) == [FIRST]


def test_weak_trials_stop_early():
    history = search(method="random", trials=20)
    weak = [record.outcome for record in history.trials if record.outcome.state == State.WEAK]
    assert len(weak) >= 5
    assert min(len(outcome.scores) for outcome in weak) == GRACE_EPOCHS
    assert history.best.outcome.state == State.TRAINED


def test_a_network_over_the_size_budget_is_never_trained():
    history = search(trials=15, eligible=lambda settings: settings.lstm_units <= 16)
    assert State.TOO_LARGE in states(history)
    assert len(history.trials) == 15
    assert max(settings.lstm_units for settings in tried(history)) <= 16
    with pytest.raises(HazecastError, match="size budget"):
        search(eligible=lambda settings: False)


def fragile(data, settings, seed):
    if settings.lstm_layers == 3:
        raise MemoryError("<b>deep</b>")
    yield from [(math.nan, [])] if settings.lstm_layers == 2 else bowl(data, settings, seed)


def test_failed_trials_do_not_end_the_search_and_are_reported_as_text(tmp_path):
    history = search(fragile, method="random", trials=15)
    assert len(history.trials) == 15
    assert history.best.settings.lstm_layers == 1
    write_report(tmp_path / "report.html", {"<i>PM2.5": history}, "made-up loss")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "failed: MemoryError: &lt;b&gt;deep" in page
    assert "failed: the score became nan" in page
    assert "&lt;i&gt;PM2.5" in page
    assert (page.count("<svg"), page.count("<tr"), page.count('class="best"')) == (1, 16, 1)


def test_a_search_in_which_everything_fails_says_why():
    with pytest.raises(HazecastError, match="no trial succeeded: MemoryError"):
        search(fragile, space={"learning_rate": SPACE["learning_rate"], "dropout": SPACE["dropout"]})


def endless(data, settings, seed):
    return ((1 / epoch, []) for epoch in count(1))


@pytest.mark.parametrize("seconds", [-1, 0, 0.05])
def test_time_ends_a_search_but_trial_zero_gets_an_epoch(seconds):
    history = search(endless, seconds=seconds)
    assert tried(history) == [FIRST]
    assert states(history) == [State.LATE]


@pytest.mark.parametrize("method", METHODS)
def test_an_interrupted_search_resumes_as_if_nothing_had_happened(tmp_path, method):
    def interrupt(line):
        if "trial 8/" in line:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search(method=method, trials=20, folder=tmp_path, progress=interrupt)
    lines = []
    resumed = search(method=method, trials=20, folder=tmp_path, progress=lines.append)
    assert "resuming after 8 trials" in lines[0]
    assert len(lines) == 1 + 12
    assert tried(resumed) == tried(search(method=method, trials=20))
    assert search(method=method, trials=20, folder=tmp_path).weights[0].tolist() == resumed.weights[0].tolist()


def test_more_time_finishes_a_trial_zero_that_was_cut_short(tmp_path):
    search(seconds=0, folder=tmp_path)
    history = search(trials=2, folder=tmp_path)
    assert (tried(history), states(history)) == ([FIRST, FIRST], [State.LATE, State.TRAINED])


def test_other_data_begins_another_search(tmp_path):
    search(data=1, trials=3, folder=tmp_path)
    assert search(data=2, trials=3, folder=tmp_path).weights[1] == 2


@pytest.mark.parametrize("keep", [0, 100])
def test_a_damaged_file_is_named(tmp_path, keep):
    search(trials=1, folder=tmp_path)
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(InputError, match="damaged; delete it"):
        search(trials=1, folder=tmp_path)
