"""`ConditionalCovariance`: the estimate of Cov(E[X|Y]) itself."""

from typing import Any

import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ..data import ModelData
from .kernel_fit import MIN_ROWS, KernelFit


class ConditionalCovariance(KernelFit):
    """Kernel estimate of Σ = Cov(E[X|Y]): the part of Cov(X) that the response explains.

    Parameters
    ----------
    method : "efficient" or "plugin"
        "plugin" is the paper's estimator as written. "efficient" removes its first-order bias.
    kernel : "epanechnikov", "uniform" or "biweight"
    kernel_order : 2, 4 or 6
    bandwidth : "cv", "theory" or a number
        The window's half-width h, on `response_scale`. A number is used exactly as given. Otherwise
        a response with at most ten distinct values is taken as groups, as text always is.
    response_scale : "rank", "standard" or "raw"
        Smooth over (mid-rank − ½)/n, over the response in standard deviations, or over it as it is.
    density_floor : "theory" or a number
        The plug-in's least divisor b, a density on `response_scale`.
    regularization : None, "band", "taper" or "threshold"
        Banding and tapering assume that the columns' order has a meaning.
    band : "cv", "theory" or a whole number
        The largest |i − j| that is kept, m.
    threshold : "theory" or a number
        Entries off the diagonal within this many standard errors of zero are set to zero.
        "theory" is 2√(log p).
    smoothness, decay : numbers
        The paper's β and α, from which "theory" takes the bandwidth and the band.
    positive_semidefinite : bool
        Set negative eigenvalues to zero. The result is a full matrix, also after banding.
    random_state : int or None
        Seeds the splits of `band="cv"`.
    cluster : None, or the name or position of a column
        Rows that share its value may depend on one another. The efficient estimate, the bandwidth,
        standard errors and tests allow for that.
    sampling_weights : None, or the name or position of a column
        One over each row's chance of being sampled. Σ is then the population's, and standard
        errors are design-based. Weights that count repeats are given to `fit` or `fit_formula`.

    Attributes
    ----------
    covariance_, std_error_ : (p, p) arrays; `scipy.sparse` arrays when banded or tapered.
        A column that was left out has NaN in a full array, and no entry in a sparse one.
    columns_ : the names of their rows and columns.
    bandwidth_ : h on `response_scale`; NaN for groups.
    band_ : m, or None.
    n_groups_ : the number of groups, or None for a smoothed response.
    variance_ : the `Variance` behind standard errors and tests.
    """

    def _drops_collinear(self) -> bool:
        return not self._banded

    def _check_width(self, term_of: list[str]) -> None:
        if not self._banded or self.positive_semidefinite:
            super()._check_width(term_of)

    def _fit(self, data: ModelData) -> None:
        self._require_size(data, MIN_ROWS)
        data = self._weigh(data, MIN_ROWS)
        self._fit_smoother(data, whiten=not self._banded)
        self._fit_matrix(data)

    @property
    def std_error_(self) -> Any:
        return self.covariance_std_error_

    def tidy(self, conf_level: float = 0.95) -> pd.DataFrame:
        """One row for each entry on or above the diagonal; for a band, each entry within it."""
        return self.entries(conf_level)

    def glance(self) -> pd.DataFrame:
        check_is_fitted(self)
        sizes = {"n_obs": self.data_.n, "n_predictors": self.data_.p}
        return pd.DataFrame([sizes | self._kernel_facts()])

    def tables(self) -> dict[str, pd.DataFrame]:
        return {"fit": self.glance()} | self._covariance_tables()
