"""Formulas whose meaning in R is easy to get wrong, and generated ones beside recorded R output."""

import pickle

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.data import from_formula, from_frame
from validation.formulas import compare

TABLE = pd.DataFrame(
    {
        "y": [1.0, 4, 2, 8, 5, 7],
        "a": [0.15, 0.35, -1, 2, 3, 4],
        "b": [1.0, 0, 1, 3, 4, 2.5],
        "age": [65, 78, 61, 40, 55, 45],
        "k": [0, 1, 2, 0, 1, 2],
        "g": pd.Categorical([4, 6, 8, 8, 4, 6]),
        "u": ["u ", "u", "v", "u", "v", "v"],
        "day": pd.date_range("2020-05-31", periods=6),
        "gap": [1, np.nan, 3, 4, np.nan, 6],
    }
)


def matrix(right, table=TABLE):
    return from_formula(f"y ~ {right}", table)


@pytest.mark.parametrize(
    ("term", "wanted"),
    [
        ("I(10 * age %/% 10)", [60, 70, 60, 40, 50, 40]),
        ("I(2 * age %% 10)", [10, 16, 2, 0, 10, 10]),
        ("ifelse(g == 4, a, b)", [0.15, 0, 1, 3, 3, 2.5]),
        ("I(k == '2')", [0, 0, 1, 0, 0, 1]),
        ("I(day == '2020-06-01')", [0, 1, 0, 0, 0, 0]),
        ("scale(k, center = 5, scale = 2)", [-2.5, -2, -1.5] * 2),
        ("floor(log(10^(k + 1), 10))", [1, 2, 3] * 2),
        ("round(a, 1)", [0.1, 0.3, -1, 2, 3, 4]),
        ("round(a, 1e10)", TABLE.a),
        ("exp(a > 0)", np.exp([1.0, 1, 0, 1, 1, 1])),
        ("I(k %in% c(0, 2))", [1, 0, 1] * 2),
        ("is.na(gap)", [0, 1, 0] * 2),
        ("ifelse(is.na(gap), 0, gap)", [1, 0, 3, 4, 0, 6]),
        ("I(gap > 3 | k == 1)", [0, 1, 0, 1, 1, 1]),
        ("cut(age, c(0, 61, 100))", [1, 1, 0, 0, 0, 0]),
    ],
)
def test_values_are_those_of_r(term, wanted):
    np.testing.assert_array_equal(matrix(term).X[:, 0], wanted)


@pytest.mark.parametrize(
    ("right", "columns"),
    [
        ("a:I(b == 1)", ["a:I(b == 1)[FALSE]", "a:I(b == 1)[TRUE]"]),
        ("I(b > 0) - 1", ["I(b > 0)[FALSE]", "I(b > 0)[TRUE]"]),
        ("I(b > 0)", ["I(b > 0)"]),
        ("a %in% g", ["a:g[4]", "a:g[6]", "a:g[8]"]),
        ("a * b %in% g", ["a", "b:g[4]", "b:g[6]", "b:g[8]", "a:b:g[4]", "a:b:g[6]", "a:b:g[8]"]),
        ("relevel(factor(k), ref = 2)", [f"relevel(factor(k), ref = 2)[{k}]" for k in (0, 2)]),
        ("I(u == 'u ') + I(u == 'u')", ["I(u == 'u ')", "I(u == 'u')"]),
        ("ordered(k)", ["ordered(k)[.L]", "ordered(k)[.Q]"]),
        ("cut(age, 2)", ["cut(age, 2)[(59,78]]"]),
        ("(a + b)^99", ["a", "b", "a:b"]),
        ("a + offset(b)", ["a"]),
    ],
)
def test_columns_are_those_of_r(right, columns):
    assert matrix(right).columns == columns


def test_a_minus_one_in_parentheses_drops_the_intercept():
    assert not matrix("a + (b - 1)").intercept


def test_the_third_argument_of_bs_is_its_knots():
    np.testing.assert_array_equal(matrix("bs(a, 5, 2)").X, matrix("bs(a, knots = 2)").X)
    assert matrix("bs(a, 5, 2)").p == 4


def test_natural_splines_are_straight_beyond_the_data():
    far = matrix("ns(a, 3)").encode(pd.DataFrame({"a": [4.0, 6, 8, 10]}))[0]
    assert np.ptp(far, axis=0).min() > 0.1
    np.testing.assert_allclose(np.diff(far, 2, axis=0), 0, atol=1e-12)


def test_a_comparison_with_an_undefined_value_is_missing_and_is_told():
    data = matrix("I(log(age - 50) > 2)")
    assert data.rows.tolist() == [0, 1, 2, 4]
    assert data.missing == {"I(log(age - 50) > 2)": 2}
    assert "first in data row 4" in data.notes[0]


def test_a_long_product_is_refused_before_it_is_expanded():
    table = pd.DataFrame(np.eye(23)).add_prefix("x")
    with pytest.raises(ccr.InputError, match="too many terms"):
        from_formula("x22 ~ " + " * ".join(table.columns[:22]), table)


@pytest.mark.parametrize(
    ("right", "change", "note"),
    [
        ("k", {"k": TABLE.k.astype(str)}, "where R makes a factor"),
        ("day", {"day": TABLE.day + pd.Timedelta(hours=1)}, "where R counts seconds"),
    ],
)
def test_each_departure_from_r_is_told(right, change, note):
    data = matrix(right, TABLE.assign(**change))
    assert (data.n, data.p) == (6, 1)
    assert note in data.notes[0]
    assert not matrix("a + k + day").notes


def test_rows_that_lack_a_removed_variable_are_dropped_as_in_r():
    data = matrix("a + gap - gap")
    complete = np.flatnonzero(TABLE.gap.notna())
    assert (data.columns, data.rows.tolist()) == (["a"], complete.tolist())
    assert data.missing == {"gap": len(TABLE) - len(complete)}
    assert "only 'gap', which the formula removes" in data.notes[0]
    assert data.encode(TABLE.drop(columns="gap"))[0].shape == (len(TABLE), 1)
    assert matrix("a + gap - gap", TABLE.assign(gap=np.nan)).n == len(TABLE)
    with pytest.raises(ccr.InputError, match=r"1 of 6 rows are complete.*the formula removes"):
        matrix("a + gap - gap", TABLE.assign(gap=[1] + [np.nan] * 5))


def test_new_data_takes_over_what_the_fit_learned():
    right = "I(a - mean(a)) + cut(age, 3) + as.numeric(g) + ns(b, 2) + ordered(k) + I(b > 1):a"
    data = pickle.loads(pickle.dumps(matrix(right)))
    new = TABLE.iloc[[2]].astype({"g": int})
    np.testing.assert_allclose(data.encode(new)[0], data.X[[2]], atol=1e-14)
    with pytest.raises(ccr.InputError, match="did not have the level '5'"):
        data.encode(new.assign(g=5))


def test_without_a_formula_an_ordered_factor_is_coded_by_dummies():
    table = pd.DataFrame({"g": TABLE.g.cat.as_ordered()})
    assert from_frame(table, TABLE.y).columns == ["g[6]", "g[8]"]


@pytest.mark.parametrize("cells", [["<0.05"] * 4 + ["1", "2"], ["x", "x", "x", "1", "2", "3"]])
def test_numbers_among_much_stray_text_are_no_factor(cells):
    with pytest.raises(ccr.InputError, match="holds numbers, but has the text"):
        matrix("u", TABLE.assign(u=cells))


def test_codes_that_differ_in_their_zeros_stay_apart():
    assert matrix("u", TABLE.assign(u=["01", "001", "1"] * 2)).columns == ["u[01]", "u[1]"]


def test_long_ids_stay_apart():
    assert matrix("factor(k)", TABLE.assign(k=TABLE.k + 2**60)).p == 2


@pytest.mark.parametrize("empty", [np.nan, None, pd.NA])
def test_new_rows_without_any_value_are_passed_over(empty):
    data = matrix("ns(a, 2) + poly(b, 2) + cut(age, 2) + u + I(g == 4) + I(day > '2020-06-02')")
    new = pd.DataFrame([dict.fromkeys(TABLE, empty)])
    for table in (new, TABLE[:0]):
        assert data.encode_complete(table)[0].shape == (0, data.p)


def test_generated_formulas_agree_with_recorded_r_output():
    outcomes = compare.compare(*compare.recorded())
    assert len(outcomes) == 400
    assert [outcome for outcome in outcomes if outcome.verdict in compare.FAULTS] == []
    assert compare.accepted_share(outcomes) >= 0.95


def test_the_comparison_notices_a_changed_formula():
    cases, tables, answers = compare.recorded()
    at = [i for i, case in enumerate(cases) if "%/%" in case.formula and "digest" in answers[i]]
    changed = [cases[i]._replace(formula=cases[i].formula.replace("%/%", "%%")) for i in at]
    verdicts = [one.verdict for one in compare.compare(changed, tables, [answers[i] for i in at])]
    assert compare.SILENT in verdicts
