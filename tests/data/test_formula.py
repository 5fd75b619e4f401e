import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.data import from_formula


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 2, 60) for name in ("y", "a", "b", "Sepal.Length", "my `x` $")}
    groups = {"g": np.tile(["q", "p", "r"], 20), "k": np.repeat([10, 2], 30)}
    return pd.DataFrame(columns | groups)


@pytest.mark.parametrize(
    ("right", "columns"),
    [
        ("a * b", ["a", "b", "a:b"]),
        ("(a + b + k)^2 - a:k", ["a", "b", "k", "a:b", "b:k"]),
        ("a^2", ["a"]),
        ("g", ["g[q]", "g[r]"]),
        ("g - 1", ["g[p]", "g[q]", "g[r]"]),
        ("0 + g + factor(k)", ["g[p]", "g[q]", "g[r]", "factor(k)[10]"]),
        ("a + a:g", ["a", "a:g[q]", "a:g[r]"]),
        ("a:g", ["a:g[p]", "a:g[q]", "a:g[r]"]),
        ("g / a", ["g[q]", "g[r]", "g[p]:a", "g[q]:a", "g[r]:a"]),
        ("relevel(g, ref='r')", ["relevel(g, ref='r')[p]", "relevel(g, ref='r')[q]"]),
        (". - g - Sepal.Length", ["a", "b", "my `x` $", "k"]),
        ("y + a", ["a"]),
        ("log(a) + log( a )", ["log(a)"]),
        ("poly(a, 2)", ["poly(a, 2)[1]", "poly(a, 2)[2]"]),
        ("1", []),
    ],
)
def test_terms_expand_as_in_r(table, right, columns):
    assert from_formula(f"y ~ {right}", table).columns == columns


@pytest.mark.parametrize(
    ("term", "wanted"),
    [
        ("I(a^2)", lambda t: t.a**2),
        ("I(-a^2 + b/2)", lambda t: -(t.a**2) + t.b / 2),
        ("I(k %% 3 + k %/% 3)", lambda t: t.k % 3 + t.k // 3),
        ("log(Sepal.Length, base=2)", lambda t: np.log2(t["Sepal.Length"])),
        ("np.sqrt(a)", lambda t: np.sqrt(t.a)),
        (r"exp(`my \`x\` $`)", lambda t: np.exp(t["my `x` $"])),
        ("I(a > 1.5 & !b > 1.5)", lambda t: (t.a > 1.5) & ~(t.b > 1.5)),
        ("I((a > 1.5) + (b > 1.5))", lambda t: (t.a > 1.5) * 1 + (t.b > 1.5)),
        ("ifelse(g == 'p', a, 0)", lambda t: t.a * (t.g == "p")),
        ("pmax(a - 1.5, 0)", lambda t: (t.a - 1.5).clip(lower=0)),
        ("scale(a)", lambda t: (t.a - t.a.mean()) / t.a.std()),
        ("poly(a, 1)", lambda t: (t.a - t.a.mean()) / t.a.std() / np.sqrt(59)),
        ("sin(2 * pi * a)", lambda t: np.sin(2 * np.pi * t.a)),
    ],
)
def test_expressions_mean_what_they_mean_in_r(table, term, wanted):
    np.testing.assert_allclose(from_formula(f"y ~ {term}", table).X[:, 0], wanted(table))


def test_one_new_row_is_coded_as_it_was_in_the_fit(table):
    formula = "y ~ scale(a) + poly(b, 3) + bs(Sepal.Length, df=5) + relevel(g, 'r') * factor(k)"
    data = from_formula(formula, table)
    new = table.iloc[[7], ::-1].drop(columns="y").astype({"k": float})
    np.testing.assert_allclose(data.encode(new)[0], data.X[[7]], atol=1e-12)
    assert len(data.terms["relevel(g, 'r'):factor(k)"]) == 2


def test_the_response_may_be_transformed_or_several(table):
    data = from_formula("log(y) ~ .", table[["y", "a"]])
    assert (data.response, data.columns) == ("log(y)", ["a"])
    assert from_formula("cbind(y, a) ~ b", table).y.shape == (60, 2)
    assert from_formula("factor(k) ~ b", table).levels == ["2", "10"]


def test_a_role_and_the_weights_are_no_predictors(table):
    data = from_formula("y ~ . + a", table[["y", "a", "b", "k"]], {"index": "a"}, "k")
    assert data.columns == ["b"]
    np.testing.assert_array_equal(data.roles["index"], table.a)
    np.testing.assert_array_equal(data.weights, table.k)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ __import__('os')", "cannot call"),
        ("y ~ eval('a')", "cannot call"),
        ("y ~ a.mean()", "cannot call"),
        ("y ~ I(a.__class__)", "no column"),
        ("y ~ I((a)(b))", "Cannot read"),
        ("y ~ I(a[0])", "cannot hold"),
        ("y ~ {a}", "cannot hold"),
        ("y ~ I(lambda: a)", "no column"),
        ("y ~ exp(a, b)", "Cannot compute"),
        ("y ~ I('x' * 9^9 + a)", "Cannot compute"),
        ("y ~ I(a * 9^9^9)", "infinite"),
        ("y ~ poly(a, 1e9)", "degree"),
        ("y ~ lg(a)", "Did you mean 'log'"),
        ("y ~ sepal.length", "Did you mean 'Sepal.Length'"),
        ("y ~ log(g)", "needs numbers"),
        ("y ~ relevel(g, 'z')", "not one of its levels"),
        ("y ~ log(k - 2)", r"'log\(k - 2\)' is infinite"),
        ("y ~ sqrt(-a)", r"0 of 60 rows are complete.*'sqrt\(-a\)'"),
        ("y ~ I(a<-1)", "cannot hold"),
        ("y ~ I(a > 1 && b > 1)", "cannot hold"),
        ("y ~ I(a < b < k)", "Cannot read"),
        ("y ~ I(g == c('p', 'q'))", "%in%"),
        ("y ~ I(g < 'q')", "no order"),
        ("y ~ ifelse(a > 1.5, factor(g), 0)", "level numbers"),
        ("y ~ I(factor(k * 1e4) == 1e5)", "1e.05"),
        ("y ~ factor(sqrt(k - 5))", "undefined"),
        ("y ~ is.na(addNA(g))", "outermost"),
        ("y ~ a:offset(b)", "term of its own"),
        ("y ~ a + stats::offset(b)", "for a predictor"),
        ("y ~ as.character(k / 1e5)", "1e.05"),
        ("y ~ factor(k * 1e4, levels = c('20000', '100000'))", "1e.05"),
        ("y ~ I(as.Date(k) >= '1970-01-03 12:00')", "is no date"),
        ("y ~ I(as.Date(k) %in% 2)", "no date with a number"),
        ("y ~ I(round(as.Date(k)) == '1970-01-03')", "no longer a date"),
        ("y ~ factor(as.Date(k) + a)", "times of day"),
        ("y ~ as.Date(a)", "whole days"),
        ("y ~ a - log(g)", "needs numbers"),
        ("y ~ I(factor(k) == a)", "column of numbers"),
        ("y ~ relevel(addNA(g), 2)", "outermost"),
        ("y ~ I(k %/% (k - 2) > 0)", "by 0"),
        ("y ~ 1 * a", "no term"),
        ("y ~ bs(a, d = 4)", "'d' is repeated, or is not one of its arguments"),
        ("y ~ cut(a)", "'breaks' is missing"),
        ("y ~ cut(a, 1:1e9)", "sequence"),
        ("y ~ I(" + "(" * 2000 + "a" + ")" * 2001, "nested too deeply"),
        ("y ~ a b", "Cannot read"),
        ("y ~ a +", "Cannot read"),
        ("y ~ 2 * a", "Cannot read"),
        ("y ~ log(a", "Cannot read"),
        ("y ~ a | g", "no meaning"),
        ("a + b", "response ~ predictors"),
        ("~ a", "response ~ predictors"),
    ],
)
def test_anything_else_is_refused(table, formula, message):
    with pytest.raises(ccr.InputError, match=message):
        from_formula(formula, table)


def test_names_and_levels_are_never_evaluated():
    names = ["y", "1/0", "{{ x }}", "log(y)", "class", "a'b\"c", "pi", "身長", "."]
    table = pd.DataFrame(np.random.default_rng(1).random((30, 9)), columns=names)
    data = from_formula("y ~ .", table)
    assert data.columns == names[1:]
    np.testing.assert_array_equal(data.X, table.iloc[:, 1:])
    np.testing.assert_array_equal(from_formula("y ~ I(pi)", table).X[:, 0], table["pi"])


def test_thousands_of_columns():
    table = pd.DataFrame(np.random.default_rng(1).random((20, 3001))).add_prefix("c")
    assert from_formula("c0 ~ . - c7", table).p == 2999
    assert from_formula("c0 ~ " + " + ".join(table.columns[1:]), table).p == 3000


def test_a_factor_with_too_many_levels_is_refused():
    table = pd.DataFrame({"y": np.arange(5000.0), "k": np.arange(5000) % 1500})
    with pytest.raises(ccr.InputError, match="1500 levels"):
        from_formula("y ~ factor(k)", table)


def test_levels_that_look_alike_are_merged_or_named():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=60), "y": rng.normal(size=60)})
    accents = data.assign(g=["caf\u00e9", "cafe\u0301", "tea"] * 20)
    assert ccr.KernelSIR().fit_formula("y ~ .", accents).columns_ == ["x", "g[tea]"]
    with pytest.warns(ccr.DataWarning, match="'MALE' and 'Male'"):
        ccr.KernelSIR().fit_formula("y ~ .", data.assign(g=["Male", "MALE", "Female"] * 20))
    genotypes = data.assign(g=["AA", "Aa", "aa"] * 20)
    assert ccr.KernelSIR().fit_formula("y ~ .", genotypes).warnings_ == []
