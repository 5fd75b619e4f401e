"""Which lags matter, and how many."""

from typing import TYPE_CHECKING, Any

from . import marks
from .panel import Panel
from .style import BLUE, GREEN, INK, VERMILION

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from ..reduction.series.estimator import TimeSeriesSIR

MAX_SERIES = 15


def importance(model: TimeSeriesSIR) -> list[Panel]:
    """A heat map of each series at each lag. A dot marks a term that its test confirms."""
    if not model.n_components_:
        return []
    shares, table = model.lag_importance_, model.importance()
    shares = shares.loc[:, shares.columns.isin(shares.sum().nlargest(MAX_SERIES).index)]
    clear = table[(table["p_value"] < model.alpha / len(table)) & table["variable"].isin(shares)]

    def draw(ax: Axes) -> None:
        marks.heat_map(ax, 100 * shares.to_numpy().T, label="Share (%)", signed=False)
        marks.name_rows(ax, shares.columns, most=16)
        step = 1 + len(shares) // 15
        ax.set_xticks(range(0, len(shares), step), [str(lag) for lag in shares.index[::step]])
        ax.tick_params(axis="x", length=0)
        at = shares.index.get_indexer(clear["lag"]), shares.columns.get_indexer(clear["variable"])
        ax.plot(*at, "o", color="white", markeredgecolor=INK, markeredgewidth=0.7, scalex=False)
        ax.set(xlabel="Lag", title="Importance")

    return [Panel(draw, height=max(2.4, 0.8 + 0.17 * shares.shape[1]), label="importance")]


def lags(model: TimeSeriesSIR) -> list[Panel]:
    """The cross-validated error of each number of lags."""
    path = getattr(model, "lag_path_", None)
    if path is None:
        return []

    def draw(ax: Axes) -> None:
        for season, part in path.groupby("season"):
            colour, label = (GREEN, f"With lag {season}") if season else (BLUE, None)
            errors = part["lags"], part["cv_error"], part["std_error"]
            ax.errorbar(*errors, fmt="s-" if season else "o-", color=colour, lw=1, label=label)
        chosen = path[path["chosen"]]
        look: dict[str, Any] = {"color": VERMILION, "markersize": 7, "zorder": 3, "label": "Chosen"}
        ax.plot(chosen["lags"], chosen["cv_error"], "D", **look)
        marks.few_ticks(ax.xaxis, 8, whole=True)
        ax.set(xlabel="Lags", ylabel="Error on later rows")
        marks.legend_above(ax, *ax.get_legend_handles_labels())

    return [Panel(draw, label="lags")] if len(path) > 1 else []
