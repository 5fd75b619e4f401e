"""The methods paragraphs of the inverse regressions, with the options that a fit really used."""

from typing import Any

from ...registry import entry_of, is_a, load
from ..document import Block, Formula
from ..wording import count, math, number

Text = tuple[list[Block], list[str]]  # Paragraphs and formulas; references.

LI_1991 = (
    "Li, K.-C. (1991). Sliced inverse regression for dimension reduction. Journal of the American "
    "Statistical Association 86, 316–327."
)
LI_1992 = (
    "Li, K.-C. (1992). On principal Hessian directions for data visualization and dimension "
    "reduction: another application of Stein's lemma. Journal of the American Statistical "
    "Association 87, 1025–1039."
)
_COOK_WEISBERG = (
    "Cook, R. D. and Weisberg, S. (1991). Discussion of “Sliced inverse regression for dimension "
    "reduction”. Journal of the American Statistical Association 86, 328–332."
)
COOK_NI = (
    "Cook, R. D. and Ni, L. (2005). Sufficient dimension reduction via inverse regression: a "
    "minimum discrepancy approach. Journal of the American Statistical Association 100, 410–428."
)
LOUBES = (
    "Loubes, J.-M., Marteau, C. and Solís, M. (2020). Rates of convergence in conditional "
    "covariance matrix with nonparametric entries estimation. Communications in Statistics: "
    "Theory and Methods 49, 4536–4558."
)
_EIGENPROBLEM = r"Mv=\lambda\,\mathrm{Cov}(X)\,v"
SCALES = {
    "rank": "the response's ranks, scaled to lie between 0 and 1",
    "standard": "the response in standard deviations",
    "raw": "the response in its own units",
}


def sees_spread(model: object) -> bool:
    """SAVE and pHd use second moments, so their eigenvalues are no shares of variance."""
    return is_a(model, "SAVE", "PHD")


def moments(model: object) -> str:
    """What of the predictors the method follows, as the subject of a plural verb."""
    if is_a(model, "PHD"):
        return "second moments"
    return "means and spreads" if is_a(model, "SAVE") else "means"


def method_name(model: object) -> str:
    entry = entry_of(model)
    return entry.method if entry else "inverse regression"


def _smoother(model: Any) -> str:
    if model.n_groups_ is not None:
        return "the mean of the other rows that have the same response"
    rule = {
        "cv": ", chosen from leave-one-out cross-validation",
        "theory": ", as theory prescribes",
    }
    order = f" of order {model.kernel_order}" if model.kernel_order > 2 else ""
    kernel = "Epanechnikov" if model.kernel == "epanechnikov" else model.kernel
    return (
        f"a local {'line' if model.smoother_.linear else 'mean'} through the other rows, on "
        f"{SCALES[model.response_scale]}. It uses the {kernel} kernel{order} with half-width "
        f"{math('h')}\xa0=\xa0{number(model.bandwidth_)}{rule.get(model.bandwidth, '')}"
    )


def _regularisation(model: Any) -> str:
    far = math("|i-j|")
    text = {
        None: "",
        "band": f" Entries with {far} above {model.band_} are set to zero.",
        "taper": f" Entries are shrunk linearly as {far} grows from half of {model.band_} to all "
        "of it, and are zero beyond.",
        "threshold": " Entries off the diagonal that are small against their standard error are "
        "set to zero.",
    }[model.regularization]
    if model.band_ is not None and model.band == "cv":
        text += " The band minimises the Frobenius loss over repeated splits of the rows."
    return text + (" Negative eigenvalues are set to zero." if model.positive_semidefinite else "")


def of_covariance(model: Any) -> Text:
    target = math(r"\Sigma=\mathrm{Cov}(\mathrm{E}[X\mid Y])")
    fitted = math(r"\hat{R}_k")
    blocks: list[Block] = [
        f"The target is {target}, for centred predictors {math('X')} and the response {math('Y')} "
        f"(Loubes, Marteau and Solís, 2020). For each row {math('k')}, the mean of {math('X')} "
        f"given {math('Y_k')} is estimated by {fitted}, {_smoother(model)}."
    ]
    if model.method == "plugin":
        blocks += [
            "The estimate is the plug-in",
            Formula(r"\hat{\Sigma}=\dfrac{1}{n}\sum_{k=1}^{n}\hat{R}_k\hat{R}_k^{\top}."),
        ]
        floor = (
            ""
            if model.n_groups_ is not None
            else f"The response's estimated density, by which {fitted} is divided, is kept above "
            f"{number(model.density_floor_)}. "
        )
        closing = (
            f"{floor}With {math('e_k')} the scaled residual of row {math('k')}, standard errors"
        )
    else:
        blocks += [
            f"With {math('w_k')} the other rows' weights in that estimate, the scaled residuals "
            "give an estimate of Σ that is free of the plug-in's first-order bias:",
            Formula(r"e_k=(X_k-\hat{R}_k)\,/\,\sqrt{1+\Vert w_k\Vert^2},"),
            Formula(r"\hat{\Sigma}=\mathrm{Cov}(X)-\dfrac{1}{n}\sum_{k=1}^{n}e_k e_k^{\top}."),
        ]
        if len(model.smoother_.guide):
            blocks.append(
                "The residuals are taken after removing each predictor's least-squares line on the "
                "response's normal scores, which spares the smoother the steep ends of the curves."
            )
        closing = "Standard errors"
    influence = math("X_{ki}X_{kj}-e_{ki}e_{kj}")
    spread = "variance over the rows" if model.variance_.simple else "robust variance"
    if model.smoother_.linear:
        influence += " (with residuals at half the bandwidth)"
    blocks.append(
        f"{closing} come from the {spread} of each entry's influence, {influence}, and intervals "
        "from the normal approximation. Where the report says that a predictor moves clearly with "
        "the response, it means an F test at the 5% level after Bonferroni's correction."
        + _regularisation(model)
    )
    return blocks, [LOUBES]


_WHITENED = f"On predictors {math('Z')} whitened to unit covariance"


def kernel_matrix(model: Any) -> Text:
    sigma = math(r"\hat{\Sigma}")
    return [
        f"Here {math('M')} is the kernel estimate {sigma}, described apart. The number of "
        "directions is tested by the chi-squared test of Li (1991), with the smoother's "
        "effective degrees of freedom in place of the number of slices."
        if model.variance_.simple
        else f"Here {math('M')} is the kernel estimate {sigma}, described apart. The number of "
        "directions is tested on the canonical correlations of the predictors with cosines of the "
        "response's rank, with Rao and Scott's correction for the dependence or the weights."
    ], [LOUBES, LI_1991]


def hessian(model: Any) -> Text:
    residuals = model.target == "residuals"
    target = "the residual of a linear regression" if residuals else "the centred response"
    return [
        f"{_WHITENED}, and with {math('r')} {target}, {math('M')} is that of Li (1992),",
        Formula(r"\dfrac{1}{n}\sum_{k=1}^{n}r_k Z_k Z_k^{\top},"),
        "and the directions are ordered by the absolute size of its eigenvalues.",
    ], [LI_1992]


def _slices(model: Any) -> str:
    cut = (
        f"The rows are cut by the response into {count(model.n_slices_, 'slice')}, of which slice "
        f"{math('s')} holds the share {math('f_s')}."
    )
    if getattr(model, "groups", None) is not None:
        cut += " Each group is centred and sliced on its own, and their covariances are pooled."
    return cut


def sliced_covariances(model: Any) -> Text:
    return [
        f"{_slices(model)} {_WHITENED}, {math('M')} is that of Cook and Weisberg (1991),",
        Formula(r"\sum_{s}f_s\,\left(I-\mathrm{Cov}(Z\mid s)\right)^2."),
    ], [_COOK_WEISBERG]


def sliced_means(model: Any) -> Text:
    mean = math(r"\bar{X}_s")
    return [
        f"{_slices(model)} With {mean} the mean of the centred predictors in it (Li, 1991),",
        Formula(r"M=\sum_{s}f_s\,\bar{X}_s\bar{X}_s^{\top}."),
    ], [LI_1991]


def discrepancy(model: Any) -> Text:
    return [
        f"{_slices(model)} The slices' indicators are regressed on {math('X')}. The directions "
        f"span the matrix of rank {math('d')} that is nearest to those slopes, in the metric of "
        "their estimated covariance (Cook and Ni, 2005). That least distance is the chi-squared "
        "statistic of the test of dimension."
    ], [COOK_NI]


def of_directions(model: Any) -> Text:
    entry = entry_of(model)
    if entry is None or entry.method_text is None:
        return [], []  # The method's own section describes it.
    matrix, references = load(entry.method_text)(model)
    blocks: list[Block] = [
        f"The directions are those of {method_name(model)}, for the predictors {math('X')}"
        + ("" if is_a(model, "IRE") else f": the leading solutions of {math(_EIGENPROBLEM)}")
        + ". They are also directions on which "
        "the response depends only if the predictors' means are linear in one another"
        f"{', and their spread constant' * sees_spread(model)}. Real predictors often "
        "fail that.",
        *matrix,
        "Standard errors of loadings, where given, come from each row's influence on the "
        "directions and hold for the chosen number of directions. A direction's typical error "
        "is the angle whose tangent is the root sum of its squared standard errors. The sentences "
        "name only loadings that differ from zero at the 5% level after Bonferroni's correction.",
    ]
    return blocks, references
