"""`plot`: any figure of the report, on matplotlib's axes."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .. import registry
from ..errors import InputError, suggestion
from .panel import SMALL, Panel
from .settings import draw, styled


def panels_of(result: object, kind: str | None = None, **options: Any) -> list[Panel]:
    """The panels of one kind of figure."""
    entry = registry.entry_of(result)
    homes = entry.figures if entry else {}
    what = type(result).__name__
    if not homes:
        raise InputError(f"There is no figure of a {what}. Pass a fitted model or a study.")
    if hasattr(result, "fit_data") and not hasattr(result, "data_"):
        raise InputError(f"This {what} is not fitted yet. Call fit or fit_formula first.")
    kind = next(iter(homes)) if kind is None else kind
    if kind not in homes:
        raise InputError(
            f"A {what} has no figure of kind {kind!r}.{suggestion(kind, homes)} "
            f"Its kinds are {', '.join(homes)}."
        )
    panels = registry.load(homes[kind])(result, **options)
    if not panels:
        raise InputError(f"This {what} has nothing to show in a figure of kind {kind!r}.")
    return list(panels)


def grid_of(panels: Sequence[Panel]) -> tuple[int, int, tuple[float, float]]:
    """Rows, columns and size in inches of one figure that holds all the panels."""
    width = max(panel.width for panel in panels)
    columns = min(len(panels), 3 if width <= SMALL else 2)
    rows = ceil(len(panels) / columns)
    return rows, columns, (columns * width, rows * max(panel.height for panel in panels))


def plot(
    result: object,
    kind: str | None = None,
    ax: Axes | Sequence[Axes] | None = None,
    **options: Any,
) -> Axes:
    """Draw a figure of a fitted model or a study. Never calls `show`.

    Parameters
    ----------
    result : a fitted estimator, or the result of a diagnostic or a study
    kind : the figure's name, such as "scree" or "loadings"; by default the result's main figure
    ax : where to draw: one Axes, whose place is divided if the figure has several panels, or one
        Axes a panel. By default, a new pyplot figure.
    **options : passed to the figure, such as `terms=["rm", "nox"]` for "curves"

    Returns
    -------
    The first panel's Axes. Its `figure` attribute is the whole figure.
    """
    panels = panels_of(result, kind, **options)
    rows, columns, size = grid_of(panels)
    with styled():
        if ax is None:
            from matplotlib import pyplot  # Only here: importing it chooses a backend.

            ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
        axes = list(np.ravel(np.asarray(ax, dtype=object)))
        if len(axes) == 1 < len(panels) and (place := axes[0].get_subplotspec()):
            cells = place.subgridspec(rows, columns)
            axes[0].set_subplotspec(cells[0])
            axes += [axes[0].figure.add_subplot(cells[i]) for i in range(1, len(panels))]
        if len(axes) < len(panels):
            raise InputError(
                f"This figure has {len(panels)} panels, but ax holds {len(axes)}. "
                "Pass one Axes a panel, or leave ax out."
            )
        for panel, target in zip(panels, axes, strict=False):
            draw(panel, target)
    return axes[0]
