import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr


def test_directions_solve_the_generalised_eigenproblem():
    data = ccr.datasets.load_boston()
    X, y = data.drop(columns="medv"), data.medv
    model = ccr.KernelSIR(n_components=3).fit(X, y)
    sigma, gamma = ccr.ConditionalCovariance().fit(X, y).covariance_, np.cov(X.T)
    for value, vector in zip(model.eigenvalues_, model.components_, strict=False):
        np.testing.assert_allclose(sigma @ vector, value * gamma @ vector, rtol=1e-7)
    assert model.eigenvalues_.shape == (12,)
    np.testing.assert_allclose(np.linalg.norm(model.components_, axis=1), 1)
    scaled = model.standardized_components_
    assert (scaled.max(axis=1) == np.abs(scaled).max(axis=1)).all()
    assert X.columns[np.abs(model.components_[0]).argmax()] == "nox"
    assert X.columns[scaled[0].argmax()] == "lstat"
    np.testing.assert_allclose(model.transform(X), (X - X.mean()) @ model.components_.T, atol=1e-12)
    assert (model.scree()["share"] >= 0).all()


def test_no_direction_is_a_valid_answer():
    X, y = ccr.designs.independent().sample(300, 0)
    model = ccr.KernelSIR().fit(X, y)
    assert model.n_components_ == 0
    assert model.transform(X).shape == (300, 0)
    assert model.std_error_.shape == (0, 10)
    assert model.tidy().empty
    assert "Dimension test" in str(model.summary())


def test_the_test_table_explains_the_choice():
    model = ccr.KernelSIR().fit(*ccr.designs.S2.sample(1000, 0))
    assert list(model.dimension_test_.p_value[:3] < 0.05) == [True, True, False]
    assert model.n_components_ == 2
    assert list(model.scree().kept[:3]) == [True, True, False]


def test_the_loadings_standard_errors_match_their_spread():
    scale = np.arange(1.0, 11)
    fits = []
    for seed in range(200):
        X, y = ccr.designs.S1.sample(500, seed)
        model = ccr.KernelSIR(n_components=1).fit(X * scale, y)
        fits.append(
            [
                [model.components_[0], model.standardized_components_[0]],
                [model.std_error_[0], model.standardized_std_error_[0]],
            ]
        )
    loadings, errors = np.swapaxes(fits, 0, 1)
    np.testing.assert_allclose(errors.mean(axis=0), loadings.std(axis=0), rtol=0.16)


def test_too_many_directions_are_refused():
    X, y = ccr.designs.S1.sample(100, 0)
    with pytest.raises(ccr.InputError, match="at most 1"):
        ccr.KernelSIR(n_components=2).fit(X, y > 0)


def test_pandas_output_names_the_directions():
    X, y = ccr.designs.S1.sample(100, 0)
    frame = pd.DataFrame(X, index=np.arange(100) + 7).add_prefix("v")
    scores = ccr.KernelSIR(n_components=2).set_output(transform="pandas").fit_transform(frame, y)
    assert list(scores.columns) == ["direction_1", "direction_2"]
    assert scores.index.equals(frame.index)


def test_a_refit_forgets_results_that_were_computed_on_first_use():
    model = ccr.KernelSIR(n_components=1)
    large = model.fit(*ccr.designs.S1.sample(100, 0)).std_error_.mean()
    assert model.fit(*ccr.designs.S1.sample(10_000, 0)).std_error_.mean() < large / 5


def test_the_summary_escapes_names():
    X, y = ccr.designs.S1.sample(100, 0)
    frame = pd.DataFrame(X[:, :2], columns=["<script>", "b"])
    html = ccr.KernelSIR().fit(frame, pd.Series(y, name="<i>")).summary()._repr_html_()
    assert "&lt;script&gt;" in html
    assert "<script>" not in html
    assert "<i>" not in html


def test_directions_that_the_classes_determine_exactly_are_named():
    rng, classes = np.random.default_rng(0), np.arange(60) % 4
    X = np.column_stack([rng.normal(size=(4, 2))[classes], rng.normal(size=60)])
    with pytest.warns(ccr.DataWarning, match="the response determines several"):
        ccr.KernelSIR().fit(X, classes)


def test_tied_eigenvalues_are_named_as_the_reason_for_missing_errors():
    group = np.arange(90) % 3
    X = np.column_stack([group == 1, group == 2, np.random.default_rng(0).standard_normal(90)])
    with pytest.warns(ccr.DataWarning, match="eigenvalues are equal"):
        model = ccr.KernelSIR().fit(X, np.array(list("abc"))[group])
    assert np.isnan(model.std_error_).all()
