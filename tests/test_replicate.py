import io
import os
import sys

import joblib
import numpy as np
import pytest

from condcov_report import InputError, progress
from condcov_report.replicate import replicate, replicate_each


def test_each_replication_has_its_own_seed():
    draws = replicate(lambda rng: rng.random(), 6, random_state=5)
    assert len(set(draws)) == 6
    assert replicate(lambda rng: rng.random(), 3, random_state=5) == draws[:3]
    assert replicate(lambda rng: rng.random(), 3, random_state=6) != draws[:3]
    assert replicate_each(lambda item, rng: item, "abc") == ["a", "b", "c"]


def test_workers_give_the_same_numbers():
    def work(rng):
        X = rng.standard_normal((300, 300))
        return os.getpid(), np.linalg.eigvalsh(X.T @ X).tolist()

    alone, shared = replicate(work, 6), replicate(work, 6, n_jobs=2)
    assert [result for _, result in alone] == [result for _, result in shared]
    assert os.getpid() not in {process for process, _ in shared}
    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert replicate(work, 6) == alone
    with joblib.parallel_config(backend="multiprocessing", n_jobs=2):
        forked = replicate(work, 6)
    assert [result for _, result in forked] == [result for _, result in alone]
    assert os.getpid() not in {process for process, _ in forked}


@pytest.mark.parametrize("options", [{"n_jobs": 0}, {"n_jobs": "two"}, {"random_state": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        replicate(lambda rng: 0, 2, **options)


@pytest.mark.parametrize("terminal", [True, False])
def test_one_bar_is_drawn_and_only_on_a_terminal(monkeypatch, terminal):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setenv("TERM", "xterm")
    sums = replicate(lambda rng: sum(progress.track([1, 2], label="inner")), 2, label="[b]outer")
    assert sums == [3, 3]
    assert ("[b]outer" in stream.getvalue()) == terminal
    assert "inner" not in stream.getvalue()
