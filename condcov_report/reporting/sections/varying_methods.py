"""The method of a varying-coefficient fit, as its options made it."""

from collections.abc import Iterator

from ..document import Block, Formula
from ..wording import listing, math, name, names, number
from .varying_reading import Reading

_KERNELS = {"gaussian": "Gaussian", "matern": "Matérn"}


def paragraph(read: Reading) -> str:
    """What was done, for a manuscript."""
    model, spec, fit = read.model, read.spec, read.model.solution_
    kind = "regression" if read.family.linear else read.family.model_name
    extras = []
    if spec.outcome.offset is not None:
        extras.append("an offset")
    if spec.absorbed is not None:
        extras.append(f"fixed effects for {names(spec.absorbed.names)}")
    said = [
        f"We fitted a varying-coefficient {kind} of {read.response}"
        f"{f', with {listing(extras)},' * bool(extras)} in which each predictor's effect on "
        f"{'the mean' if read.family.linear else 'the ' + read.family.scale} could change smoothly "
        f"with {read.index}."
    ]
    if read.may_bend.any():
        said.append(
            "Continuous predictors could also have a curved effect of their own, so that curvature "
            "was not mistaken for moderation (Hainmueller, Mummolo and Xu, 2019)."
        )
    if read.focus:
        said.append(
            f"The effect of {names(read.focus)} was of primary interest, and all other terms were "
            "kept as adjusters. Its curve, and the test of whether it is constant, came from a "
            "model in which no term was selected, as did all average effects."
        )
    else:
        if fit.penalised and model.criterion == "bic":
            said.append("Effects were classed as zero, constant or varying by group SCAD and BIC.")
        elif fit.penalised:
            said.append(
                "Effects were classed as zero, constant or varying by marginal likelihood, "
                "starting from the structures on a group SCAD path (Fan and Li, 2001)."
            )
        said.append("Average effects and tests came from a model in which no term was selected.")
    said.append(f"{_standard_errors(read)}, and bands are 95% simultaneous bands.")
    return " ".join(said)


def _standard_errors(read: Reading) -> str:
    variance, family = read.spec.variance, read.family
    if variance.kind == "independent" and family.discrete:
        if read.spec.outcome.labels:
            return "Standard errors came from the binomial likelihood"
        return "Standard errors allowed for overdispersion"
    if variance.kind == "clustered":
        weighted = " and allowed for the sampling weights" * (variance.sampling_weights is not None)
        cluster = name((variance.names or {}).get("cluster", "cluster"))
        return (
            f"Standard errors were clustered by {cluster} ({variance.n_units:,} clusters){weighted}"
        )
    return f"Standard errors were {variance.errors}"


def describe(read: Reading) -> Iterator[Block]:
    model, index = read.model, read.index
    settings, fit = model.options_, model.solution_
    scales = {"rank": f"the ranks of {index}, scaled to run from 0 to 1", "raw": f"{index} itself"}
    bends = read.may_bend.any()
    modelled = read.level if read.family.linear else read.outcome
    yield f"With {math('U')} for {index} and {math('η')} for {modelled}, the model is"
    yield Formula(r"\eta = \sum_j a_j(U)\,X_j" + r" + \sum_j b_j(X_j)" * bool(bends))
    if bends:
        yield f"Each bend {math('b_j')} is a smooth function that holds no constant and no line."
    if model.screened_out_:
        yield (
            "Terms were first screened by forward selection, in which each could enter as a "
            "constant or as a rough curve."
        )
    if fit.penalised:
        yield (
            f"A local linear fit on {scales[settings.local_scale]}, at "
            f"{len(fit.penalised.levels):,} anchor points, was penalised by group SCAD on each "
            f"term's levels and slopes. At λ₁ = {number(fit.penalised.lambda_level)} and "
            f"λ₂ = {number(fit.penalised.lambda_slope)}, the optimality residual is "
            f"{number(fit.penalised.optimality_residual, 1)}. "
        ) + (
            "These penalties have the least BIC on a grid, and their zeros are the verdicts."
            if settings.criterion == "bic"
            else "The structures along a grid of penalties were scored by their marginal "
            "likelihood, with a penalty for each part, and the best was changed while its score "
            "improved. A term whose average effect is significant at 1% after Holm's correction "
            "was never dropped. Predictions average over the plausible structures."
        )
    yield _final_fit(read, scales[model.index_scale_])
    yield (
        "Average effects and tests come from unpenalised fits in which every term has a line, a "
        f"few polynomials in the rank of {index} and, if it is continuous, a few functions of "
        "itself. Their number depends on the amount of data, and not on any estimate. "
        + "These fits have Firth's (1993) correction. "
        * read.family.discrete
        + "A test weighs the smoothest components most, and is referred to Rao and Scott's (1981) "
        "approximation. Sandwich standard errors come with Satterthwaite's degrees of freedom."
    )


def _final_fit(read: Reading, scale: str) -> str:
    model = read.model
    selected, tube = model.solution_.selected, "Simultaneous bands use the volume-of-tube formula."
    if model.options_.local_fit:
        return (
            f"Curves are local {('constant', 'linear')[model.degree]} fits on {scale}, with the "
            f"Epanechnikov kernel and the bandwidth {number(model.bandwidth_)}. Constants are "
            "fitted by profile least squares (Fan and Huang, 2005). Standard errors make no "
            f"allowance for smoothing bias. {tube}"
        )
    chosen = [
        f"{number(h, 2)} for {name(term)} ({_KERNELS[kernel]})"
        for term, h, kernel in zip(
            model.structure_, selected.bandwidths, selected.kernels, strict=True
        )
        if kernel
    ]
    said = "No term varies in the selected model."
    if chosen:
        said = (
            f"In the selected model each curve is a kernel ridge regression on {scale}, with its "
            f"own kernel and bandwidth: {listing(chosen)}. Constants are not penalised. Standard "
            f"errors include an allowance for smoothing bias. {tube}"
        )
    kind, rho = model.solution_.correlation
    if rho:
        said += f" For precision, rows were given a working correlation ({kind}, {number(rho, 2)})."
    return said


def references(read: Reading) -> list[str]:
    model = read.model
    cited = {
        "Fan, J. and Huang, T. (2005). Profile likelihood inferences on semiparametric "
        "varying-coefficient partially linear models. Bernoulli 11, 1031–1057.": (
            model.options_.local_fit
        ),
        "Fan, J. and Li, R. (2001). Variable selection via nonconcave penalized likelihood and its "
        "oracle properties. Journal of the American Statistical Association 96, 1348–1360.": (
            model.penalized_ is not None
        ),
        "Firth, D. (1993). Bias reduction of maximum likelihood estimates. Biometrika 80, 27–38.": (
            read.family.discrete
        ),
        "Hainmueller, J., Mummolo, J. and Xu, Y. (2019). How much should we trust estimates from "
        "multiplicative interaction models? Political Analysis 27, 163–192.": (read.may_bend.any()),
        "Rao, J. N. K. and Scott, A. J. (1981). The analysis of categorical data from complex "
        "sample surveys. Journal of the American Statistical Association 76, 221–230.": True,
    }
    return [reference for reference, used in cited.items() if used]
