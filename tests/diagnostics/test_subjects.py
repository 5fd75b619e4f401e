import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.diagnostics.subjects import find_subject


def table(shared, subjects=60, visits=6):
    rng, n = np.random.default_rng(0), subjects * visits
    who = rng.permutation(np.repeat(np.arange(subjects), visits))
    frame = pd.DataFrame({"x": rng.normal(size=n), "age": rng.integers(20, 70, n), "who": who})
    frame["dose"] = rng.normal(size=subjects)[who]
    level = shared * rng.normal(size=subjects)[who]
    frame["y"] = frame.x + 3 * np.sin(frame.age / 4) + level + 0.5 * rng.normal(size=n)
    return frame.assign(rounded=(10 * frame.y).round(), row=np.arange(n))


def found(frame, formula):
    subject = find_subject(frame, ccr.KernelSIR().prepare(formula, frame))
    return subject and subject.column


@pytest.mark.parametrize("formula", ["y ~ x + age", "y ~ x + age + dose + who"])
@pytest.mark.parametrize("label", [int, "p{}".format])
def test_the_subject_is_found_even_as_a_predictor(formula, label):
    frame = table(1.5)
    assert found(frame.assign(who=frame.who.map(label)), formula) == "who"


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + age", "y ~ . - rounded"])
def test_a_bent_effect_is_no_subject(formula):
    assert found(table(0), formula) is None


def test_a_subject_takes_twenty_values():
    assert found(table(1.5, subjects=19), "y ~ x + age") is None


def test_a_large_table_is_searched_through_some_subjects():
    assert found(table(1.5, subjects=12_000, visits=4), "y ~ x + age") == "who"
