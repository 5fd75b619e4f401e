"""The trials' own machinery, and a small seeded part of the trials, on the tuning half."""

import numpy as np
import pytest

from validation.trials import dependence, directions, held_out, peers, planted, tables, verdicts
from validation.trials.__main__ import main
from validation.trials.runs import NOT_RUN, Case, Settings
from validation.trials.subjects import subjects

SMALL = Settings(runs=1, only_tables=("Boston", "Auto", "Credit", "ais", "cpus", "gilgais"))


@pytest.fixture(autouse=True)
def without_r(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", "")
    monkeypatch.setenv("CONDCOV_TRIALS_CACHE", str(tmp_path))


def table(name):
    return next(table for table in tables.load("tune") if table.name == name)


def test_the_halves_share_no_table_and_are_large_enough():
    names = []
    for half in tables.HALVES:
        kinds = {"regression": 20, "classes": 8, "counts": 4, "panels": 5, "cross-sections": 20}
        assert all(len(tables.load(half, kind)) >= least for kind, least in kinds.items())
        listed = [table for kind in kinds for table in tables.load(half, kind)]
        assert all(50 <= t.n <= 30_000 and t.continuous[0] == t.index for t in listed)
        names.append({table.name for table in listed})
    assert not names[0] & names[1]


def test_least_squares_recovers_a_planted_line_and_its_noise():
    X, y, truth = planted.directions(Case("linear", table("flchain"), 0))
    slopes = np.linalg.lstsq(X, y)[0]
    assert np.count_nonzero(truth) == 3
    assert directions.score_error(X, slopes[None], truth) < 1e-3
    assert np.std(y - X @ slopes) == pytest.approx(0.5, abs=0.02)
    other = np.eye(1, X.shape[1])
    correlation = np.corrcoef(X @ other[0], X @ truth[0])[0, 1]
    assert directions.score_error(X, other, truth) == pytest.approx(1 - correlation**2)


def test_every_row_is_held_out_once():
    auto = table("Auto")
    assert sorted(np.concatenate([test for _, test in auto.folds()])) == list(range(auto.n))
    assert not any(set(train) & set(test) for train, test in auto.folds())


def test_a_missing_peer_and_a_failed_run_are_said(capsys):
    auto = table("Auto")
    assert peers.results("ppr", [peers.frame(auto.standardised, auto.y)]) == [None]
    assert "did not run on 1 of 1 inputs: Rscript is not on the PATH" in capsys.readouterr().out
    assert main(["no-direction:noise", "--runs", "1", "--tables", "Auto", "--set", "alpha=7"]) == 1
    assert "| noise | 1 | 1 |" in capsys.readouterr().out


def test_one_direction():
    found = directions.one_direction(SMALL)[-1]
    assert (found["Runs"], found["Failed"], found["÷ MEANMAVE"]) == (18, 0, NOT_RUN)
    assert found["d right"] >= 0.85 > 0.5 > found["KernelSIR's d right"]
    assert found["Coverage"] > 0.88
    assert found["Idle significant"] < 0.12
    assert found["÷ KernelSIR"] < 0.35


def test_two_directions_and_none():
    (two,), none = directions.two_directions(SMALL), directions.no_direction(SMALL)[-1]
    assert two["d right"] > 0.8 and two["÷ KernelSIR"] < 0.35
    assert none["d right"] > 0.8


def test_a_bend_is_told_from_variation():
    settings = Settings(runs=2, only_tables=SMALL.only_tables, only_variants=("bent", "varying"))
    bent, varying, both = verdicts.planted_verdicts(settings)
    assert bent["A false “varying”"] < 0.1 and bent["a bends"] > 0.7
    assert varying["a varies"] > 0.4  # These tables are small, and some are nearly collinear.
    assert (both["Failed"], both["Significant but zero"]) == (0, 0)


def test_held_out_predictions_beat_the_line():
    for found in held_out.held_out_error(Settings(only_tables=("Auto",))):
        assert found["÷ lm"] < 0.92
        assert 0.85 < found["Intervals cover"] < 0.95
        assert found["÷ additive bam"] == NOT_RUN


def test_a_coin_flip_is_no_effect_and_subjects_are_found():
    settings = Settings(runs=2, only_tables=("Fatalities",), only_variants=("varying",))
    (flip,) = dependence.coin_flip(settings)
    assert flip["Significant"] <= 0.25 and flip["Varying"] == 0
    panels, others = subjects(Settings())
    assert panels["Right"] == 5 and others["Right"] >= 19
