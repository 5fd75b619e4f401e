"""What a simulation design is: a way to draw data, and the truth behind them."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...errors import InputError
from ...reduction.directions import subspace_distance
from ...replicate import Seed, generator
from ...threads import on_first_use
from .truth import InverseMoments

Draw = Callable[[int, np.random.Generator], tuple[Any, Any]]
Curve = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Design:
    """A design for Cov(E[X|Y]) and its directions. Give whichever truth you know.

    Parameters
    ----------
    name : shown in tables and figures.
    draw : `draw(n, rng)` returns X of shape (n, p) and y of shape (n,).
    true_covariance : (p, p) Σ = Cov(E[X|Y]).
    directions : (d, p) the true directions, one a row.
    smoothness : β, the Hölder smoothness of E[X|Y = y], for the theorems' bounds.
    decay : α, where |σ_ij| falls like |i − j|^(−α−1), for the bound of a banded estimate.
    description : the model, in a line.
    moments : for the built-in designs, in place of `true_covariance`; called on first use.
    """

    name: str
    draw: Draw = field(repr=False)
    _: KW_ONLY
    true_covariance: np.ndarray | None = field(default=None, repr=False)
    directions: np.ndarray | None = field(default=None, repr=False)
    smoothness: float = np.inf
    decay: float | None = None
    description: str = ""
    moments: Callable[[], InverseMoments] | None = field(default=None, repr=False)

    def sample(self, n: int, random_state: Seed = 0) -> tuple[Any, Any]:
        """X of shape (n, p) and y of shape (n,), from a seed or a generator."""
        return _checked(self.name, self.draw(n, generator(random_state)), n)

    @on_first_use
    def _moments(self) -> InverseMoments | None:
        return None if self.moments is None else self.moments()

    @property
    def factor(self) -> np.ndarray | None:
        """F of shape (p, r) with Σ = F Fᵀ, for a built-in design: Σ without its p² entries."""
        return None if self._moments is None else self._moments.factor

    @property
    def covariance(self) -> np.ndarray | None:
        """(p, p) Σ = Cov(E[X|Y]), where it is known."""
        if self.true_covariance is not None:
            return np.atleast_2d(np.asarray(self.true_covariance, dtype=float))
        return None if self.factor is None else self.factor @ self.factor.T

    @property
    def influence_variance(self) -> np.ndarray | None:
        """(p, p) n times the least variance that a regular estimate of each σ_ij can have."""
        return None if self._moments is None else self._moments.influence_variance()

    @on_first_use
    def efficiency_bound(self) -> float | None:
        """The sum of `influence_variance`. Over n, it bounds E‖Σ̂ − Σ‖²_F from below."""
        variance = self.influence_variance
        return None if variance is None else float(variance.sum())

    @property
    def dimension(self) -> int | None:
        """d, the number of true directions."""
        return None if self.directions is None else len(np.atleast_2d(self.directions))

    def direction_error(self, components: np.ndarray) -> float:
        """‖P − P̂‖²_F between the true directions and the given ones, one a row."""
        if self.directions is None:
            raise InputError(f"Design {self.name!r} has no directions. Pass directions= to it.")
        return subspace_distance(np.atleast_2d(components), np.atleast_2d(self.directions)) ** 2


@dataclass(frozen=True, eq=False)
class VaryingDesign:
    """A design for y = Σ_j a_j(u) x_j + noise.

    Parameters
    ----------
    name : shown in tables and figures.
    draw : `draw(n, rng)` returns a DataFrame with the index and the predictors, and y.
    coefficients : for "Intercept" and each predictor, a function of the index or a number.
    index : the index's column.
    description : the model, in a line.
    """

    name: str
    draw: Draw = field(repr=False)
    _: KW_ONLY
    coefficients: Mapping[str, Curve | float] = field(repr=False)
    index: str = "u"
    description: str = ""

    def sample(self, n: int, random_state: Seed = 0) -> tuple[pd.DataFrame, Any]:
        """X, a DataFrame that holds the index too, and y, from a seed or a generator."""
        return _checked(self.name, self.draw(n, generator(random_state)), n)

    @property
    def structure(self) -> dict[str, str]:
        """Each term's true verdict: "zero", "constant" or "varying"."""
        return {
            term: "varying" if callable(a) else "constant" if a else "zero"
            for term, a in self.coefficients.items()
        }

    @property
    def constants(self) -> dict[str, float]:
        """The true values of the constant terms."""
        return {term: float(a) for term, a in self.coefficients.items() if not callable(a) and a}

    def curves(self, at: Any) -> pd.DataFrame:
        """The true coefficients at values of the index, one column a term."""
        u = np.asarray(at, dtype=float)
        return pd.DataFrame(
            {
                term: a(u) if callable(a) else np.full(len(u), float(a))
                for term, a in self.coefficients.items()
            }
        )


def _checked(name: str, drawn: Any, n: int) -> tuple[Any, Any]:
    if not isinstance(drawn, tuple | list) or [np.shape(part)[:1] for part in drawn] != [(n,)] * 2:
        raise InputError(f"Design {name!r}: draw(n, rng) must return X and y, each with n rows.")
    return drawn[0], drawn[1]
