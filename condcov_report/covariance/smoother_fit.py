"""The kernel estimators' options, and the smoother of X on Y that follows from them."""

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from sklearn.utils.validation import check_is_fitted

from ..base import ClusterOptions, Number, check_option, declares_options
from ..base.options import NON_NEGATIVE, POSITIVE, WHOLE
from ..data import ModelData
from ..engine.variances import Clustered, variance_of
from ..errors import InputError
from ..smoothing.kernels import KERNELS, get_kernel
from ..smoothing.scales import count_ties, mid_ranks, normal_scores, run_edges, sort_values
from ..smoothing.smoother import Smoother
from . import estimates
from .bandwidth import UNDERSMOOTHING, candidates, cv_losses, pool_cells, theory_bandwidth
from .weighted import SurveyData

MAX_GROUPS = 10  # A numeric response with no more distinct values than this is taken as groups.
_FOLDS = 10  # Of clusters. With fewer, the bandwidth would suit a much smaller sample.
_NO_PATH = np.empty(0), np.empty(0)


@declares_options
class SmootherFit(ClusterOptions):
    """The options are described on `ConditionalCovariance`."""

    method: str = "efficient"
    kernel: str = "epanechnikov"
    kernel_order: int = 2
    bandwidth: str | float = "cv"
    response_scale: str = "rank"
    density_floor: str | float = "theory"
    regularization: str | None = None
    band: str | int = "cv"
    threshold: str | float = "theory"
    smoothness: float = 2.0
    decay: float = 1.0
    positive_semidefinite: bool = False
    random_state: int | None = 0

    def inverse_regression(self, points: int = 100) -> pd.DataFrame:
        """E[X|Y], a column a predictor, indexed by the response's groups or evenly spaced ranks."""
        check_is_fitted(self)
        check_option("points", points, Number(2, whole=True))
        data, smoother = self.data_, self.smoother_
        data.check_unchanged()
        starts = run_edges(smoother.positions)[:-1]
        if self.n_groups_ is None and len(starts) > points:
            ranks = np.linspace(0, smoother.size - 1, points).round().astype(int)
            if len(smoother.counts):
                ranks = smoother.counts.cumsum().searchsorted(ranks + 0.5)
            starts = np.unique(starts[starts.searchsorted(ranks, side="right") - 1])
        rows = smoother.order[starts]
        at = data.y[rows] if data.levels is None else [data.levels[int(c)] for c in data.y[rows]]
        means = estimates.fitted_means(data.X, data.mean, smoother, rows)
        return pd.DataFrame(means, pd.Index(at, name=data.response), data.columns)

    def check_options(self) -> None:
        super().check_options()
        check_option("method", self.method, "efficient", "plugin")
        check_option("kernel", self.kernel, *KERNELS)
        check_option("kernel_order", self.kernel_order, 2, 4, 6)
        check_option("bandwidth", self.bandwidth, "cv", "theory", POSITIVE)
        check_option("response_scale", self.response_scale, "rank", "standard", "raw")
        check_option("density_floor", self.density_floor, "theory", NON_NEGATIVE)
        check_option("regularization", self.regularization, None, "band", "taper", "threshold")
        check_option("band", self.band, "cv", "theory", WHOLE)
        check_option("threshold", self.threshold, "theory", NON_NEGATIVE)
        check_option("smoothness", self.smoothness, POSITIVE)
        check_option("decay", self.decay, POSITIVE)
        check_option("positive_semidefinite", self.positive_semidefinite, False, True)
        check_option("random_state", self.random_state, None, WHOLE)
        # An option that would be ignored is more likely a mistake than a wish.
        for name, default, applies, needs in (
            ("band", "cv", self._banded, "regularization='band' or 'taper'"),
            (
                "threshold",
                "theory",
                self.regularization == "threshold",
                "regularization='threshold'",
            ),
            ("density_floor", "theory", self.method == "plugin", "method='plugin'"),
        ):
            if getattr(self, name) != default and not applies:
                raise InputError(f"{name}={getattr(self, name)!r} has no effect without {needs}.")

    @property
    def _banded(self) -> bool:
        return self.regularization in ("band", "taper")

    def _weigh(self, data: ModelData, least: int) -> ModelData:
        """Set `variance_`, and return the data with the moments that its weights call for."""
        if data.total_weight < least:
            raise InputError(
                f"The weights sum to {data.total_weight:.3g}, and count repeats, of which "
                f"{type(self).__name__} needs at least {least} here. For a survey's weights, use "
                "sampling_weights."
            )
        self.variance_ = variance_of(data)
        self.data_ = SurveyData.of(data)
        return self.data_

    def _fit_smoother(self, data: ModelData, whiten: bool = True) -> None:
        """Set `smoother_`, `bandwidth_`, `density_floor_`, `n_groups_` and `bandwidth_path_`."""
        variance = self.variance_
        n, weights = variance.size, (variance.repeats, variance.sampling_weights)
        order, ordered = sort_values(data.y)
        self.n_groups_ = self._count_groups(data, ordered)
        self.bandwidth_ = self.density_floor_ = np.nan
        self._path = _NO_PATH
        if self.n_groups_ is not None:
            codes = np.repeat(np.arange(float(self.n_groups_)), np.diff(run_edges(ordered)))
            groups = Smoother(codes, order, 0.5, get_kernel("uniform"), linear=False)
            self.smoother_ = groups.weighted(*weights)
            return

        # The smoother works on ranks or on the raw values, which are exact: `unit` converts h.
        ranked = self.response_scale == "rank"
        counts = None if variance.weights is None else variance.weights[order]
        spread = n if ranked else _spread(ordered, counts, n)
        unit = 1.0 if self.response_scale == "raw" else spread
        kernel = get_kernel(self.kernel, self.kernel_order)
        # A higher-order kernel has no second moment, so it cannot determine a line.
        linear = self.method == "efficient" and self.kernel_order == 2
        positions = mid_ranks(ordered, counts) if ranked else ordered
        # On ranks, curves are steep at both ends. A line in the normal scores follows them there.
        guide = normal_scores(positions, n) if ranked and linear else positions[:0]
        smoother = Smoother(positions, order, 0.0, kernel, linear, guide=guide).weighted(*weights)
        if self.bandwidth == "cv":
            grid = candidates(variance.effective_size) * spread
            # A row's own cluster would predict it too well, and so favour narrow windows.
            folds = variance.folds(_FOLDS) if isinstance(variance, Clustered) else None
            cells = pool_cells(data.X, data.mean, smoother, grid.item(-1), folds)
            losses, smoother.trend = cv_losses(cells, _whitener(data, whiten), grid), cells.trend
            self._path = grid / unit, losses
            # Rounding must not choose among equal losses, as when each window holds one value.
            best = (losses <= losses.item(losses.argmin()) * (1 + 1e-10)).argmax()
            self.bandwidth_ = UNDERSMOOTHING * grid.item(best) / unit
        elif self.bandwidth == "theory":
            theory = theory_bandwidth(variance.effective_size, self.smoothness)
            self.bandwidth_ = theory * spread / unit
        else:
            self.bandwidth_ = float(self.bandwidth)
        smoother.half_width = self.bandwidth_ * unit
        if self.method == "plugin":
            theory = 0.05 * n ** (-3 / 16) * unit / spread
            given = self.density_floor
            self.density_floor_ = theory if given == "theory" else float(given)
            smoother.floor = self.density_floor_ * (n - 1) * self.bandwidth_
        self.smoother_ = smoother
        if not ranked or self.bandwidth != "cv":
            self._check_windows(self.smoother_)

    def _check_windows(self, smoother: Smoother) -> None:
        far = np.concatenate([[True], np.diff(smoother.positions) > smoother.half_width, [True]])
        single = smoother.counts <= (smoother.units if len(smoother.units) else 1)
        alone = np.count_nonzero(far[:-1] & far[1:] & (single if len(single) else True))
        n = self.variance_.size
        text = (
            f"At the bandwidth {self.bandwidth_:.3g}, {alone} of {n:.0f} rows have no other row in "
            "their window, which pulls the estimate towards zero. Widen it, or leave it to "
            "bandwidth='cv' and response_scale='rank'."
        )
        if alone == len(smoother.positions):
            raise InputError(text)
        if alone > 0.05 * n:
            self._warn(text)

    @property
    def bandwidth_path_(self) -> pd.DataFrame:
        """Each bandwidth that cross-validation tried, and its mean squared error."""
        return pd.DataFrame({"bandwidth": self._path[0], "cv_error": self._path[1]})

    def _count_groups(self, data: ModelData, ordered: np.ndarray) -> int | None:
        if data.levels is not None:
            return len(run_edges(ordered)) - 1
        if not isinstance(self.bandwidth, str):
            return None
        if len(set(ordered[: MAX_GROUPS + 1].tolist())) > MAX_GROUPS:
            return None
        count = len(ordered) - count_ties(ordered)
        return count if count <= MAX_GROUPS and data.total_weight >= 3 * count else None


def _spread(values: np.ndarray, counts: np.ndarray | None, n: float) -> float:
    squares = (values - np.average(values, weights=counts)) ** 2
    return float(np.sqrt(np.average(squares, weights=counts) * n / (n - 1)))


def _whitener(data: ModelData, whiten: bool) -> np.ndarray:
    """What gives the columns unit variance, and no correlation either where n allows."""
    if whiten and data.total_weight > 2 * data.p:
        factor, failed = lapack.dpotrf(data.covariance)
        if not failed:
            return lapack.dtrtri(factor)[0]
    return 1 / data.sd
