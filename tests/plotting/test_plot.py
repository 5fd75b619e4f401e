import numpy as np
import pandas as pd
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import condcov_report as ccr


@pytest.fixture(scope="module")
def boston():
    frame = ccr.datasets.load_boston().assign(flat=1.0)
    with pytest.warns(ccr.DataWarning):
        return ccr.KernelSIR(n_components=2).fit_formula("medv ~ flat + rm + nox + lstat", frame)


def draw(model, kind, **options):
    return ccr.plot(model, kind, Figure().add_subplot(), **options)


def row_names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_the_scree_plot_is_drawn_on_the_given_axes(boston):
    ax = Figure().add_subplot()
    assert ccr.plot(boston, kind="scree", ax=ax) is ax
    kept = next(line for line in ax.lines if line.get_label() == "kept")
    np.testing.assert_array_equal(kept.get_ydata(), boston.eigenvalues_[:2])


def test_each_loading_stands_by_its_own_name(boston):
    axes = draw(boston, "loadings").figure.axes
    for ax, loadings in zip(axes, boston.standardized_components_, strict=True):
        points = {int(y): x for line in ax.lines[2:] for x, y in line.get_xydata()}
        truth = dict(zip(boston.columns_, loadings, strict=True))
        assert [points[i] for i in range(3)] == [truth[name] for name in row_names(ax)]


@pytest.mark.parametrize("options", [{}, {"regularization": "band", "band": 1}])
def test_the_heat_map_is_the_scaled_estimate(boston, options):
    with pytest.warns(ccr.DataWarning):
        model = ccr.ConditionalCovariance(**options).fit_data(boston.data_)
    ax, sd = draw(model, "covariance"), model.data_.sd
    assert row_names(ax) == ["rm (1)", "nox (2)", "lstat (3)"]
    assert ax.images[0].get_array()[0, 1] == pytest.approx(model.covariance_[1, 2] / sd[0] / sd[1])


def test_curves_are_the_fits_own_and_can_be_chosen(boston):
    ax = draw(boston, "curves", terms="nox")
    np.testing.assert_array_equal(
        ax.lines[-1].get_ydata(), boston.inverse_regression()["nox"].iloc[1:-1]
    )
    with pytest.raises(ccr.InputError, match="Did you mean 'lstat'"):
        draw(boston, "curves", terms=["lsat"])


def test_a_very_skewed_response_is_spaced_by_rank():
    X = np.random.default_rng(0).normal(size=(300, 2))
    ax = draw(ccr.KernelSIR().fit(X, np.exp(4 * X[:, 0])), "response")
    assert "by rank" in ax.get_ylabel() and ax.get_ylim()[1] < 1.1


def test_without_axes_it_makes_a_figure_and_never_shows_it(boston, monkeypatch):
    monkeypatch.setattr(pyplot, "show", pytest.fail)
    figure = ccr.plot(boston).figure
    pyplot.close(figure)
    assert [ax.get_xlabel() for ax in figure.axes] == ["Direction 1 (SD)", "Direction 2 (SD)"]


@pytest.mark.parametrize(
    "kind", ["response", "loadings", "plane", "covariance", "explained", "curves"]
)
def test_names_are_never_read_as_tex(kind):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(90, 3)), columns=["$\\no$", "_a", "$^$"])
    y = pd.Series(np.array(["$\\u$", "_v", "$_$"])[X.to_numpy().argmax(axis=1)], name="$\\y$")
    figure = draw(ccr.KernelSIR(n_components=2).fit(X, y), kind).figure
    figure.draw_without_rendering()  # Any of these names is an error in TeX.
    assert any("$" in text.get_text() for text in figure.findobj(lambda a: hasattr(a, "get_text")))


def test_mistakes_are_explained(boston):
    with pytest.raises(ccr.InputError, match="Did you mean 'scree'"):
        ccr.plot(boston, "skree")
    with pytest.raises(ccr.InputError, match="not fitted"):
        ccr.plot(ccr.KernelSIR())
    with pytest.raises(ccr.InputError, match="3 panels, but ax holds 2"):
        ccr.plot(boston, "curves", Figure().subplots(2))
