import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr
from condcov_report.data import from_array, from_formula, from_frame


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    columns = {name: rng.uniform(1, 2, 12) for name in ("y", "a", "b", "w")}
    days = pd.date_range("2020-01-01", periods=12)
    return pd.DataFrame(columns | {"who": list("pqr") * 4, "day": days})


def test_offsets_are_summed_for_the_fit_and_for_new_data(table):
    data = from_formula("y ~ a + offset(log(b)) + offset(w)", table)
    wanted = np.log(table.b) + table.w
    assert data.columns == ["a"]
    np.testing.assert_allclose(data.roles["offset"], wanted)
    np.testing.assert_allclose(data.encode(table[3:5])[1]["offset"], wanted[3:5])
    with pytest.raises(ccr.InputError, match="no column 'b'"):
        data.encode(table.drop(columns="b"))


def test_only_the_index_and_the_offset_are_needed_in_new_data(table):
    roles = {"index": "day", "time": "day", "cluster": "who", "absorb:0": "who"}
    data = from_formula("y ~ .", table, roles | {"sampling_weights": "w"})
    assert data.columns == ["a", "b"]
    assert data.roles["cluster"].tolist() == table.who.tolist()
    assert set(data.encode(table[["a", "b", "day"]])[1]) == {"index", "time"}
    assert set(data.encode(table.assign(who=None))[1]) == set(data.roles)
    with pytest.raises(ccr.InputError, match="no column 'day'"):
        data.encode(table[["a", "b"]])


def test_a_column_that_describes_the_sampling_may_be_named_as_a_term(table):
    roles = {"cluster": "who", "time": "day", "sampling_weights": "w"}
    assert from_formula("y ~ w + day + who", table, roles).p == 4
    assert from_formula("y ~ a + w", table, weights="w").columns == ["a", "w"]


def test_rows_without_a_role_or_without_weight_are_dropped(table):
    table.loc[2, "who"], table.loc[5, "w"] = None, 0
    data = from_formula("y ~ a", table, {"cluster": "who", "sampling_weights": "w"})
    assert sorted(set(range(12)) - set(data.rows)) == [2, 5]
    assert len(data.roles["cluster"]) == 10
    assert from_frame(table[["a", "w"]], table.y, {"sampling_weights": "w"}).n == 11
    with pytest.raises(ccr.InputError, match="sampling weights must not be negative"):
        from_formula("y ~ a", table.assign(w=table.w - 1.5), {"sampling_weights": "w"})


def test_a_column_of_an_array_may_have_several_roles(table):
    data = from_array(table[["a", "b", "w"]].to_numpy(), table.y, {"index": 1, "time": 1})
    assert data.columns == ["x0", "x2"]


def test_the_complete_rows_of_new_data_are_encoded_with_their_positions(table):
    table.loc[[1, 4], "a"], table.loc[7, "y"] = np.nan, np.nan
    data = from_formula("y ~ scale(a) + who", table)
    X, _, rows = data.encode_complete(table)
    assert sorted(set(range(12)) - set(rows)) == [1, 4]
    np.testing.assert_allclose(X[rows != 7], data.X)
    assert data.encode_complete(table.iloc[[1]])[0].shape == (0, 3)
