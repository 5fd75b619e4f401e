"""The method of a varying-coefficient fit, as its options made it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ..document import Block, Formula
from ..wording import listing, math, name, number

if TYPE_CHECKING:
    from ...varying.estimator import VaryingCoefficientRegressor as Model

_KERNELS = {"gaussian": "Gaussian", "matern": "Matérn"}


def describe(model: "Model") -> Iterator[Block]:
    settings, fit, index = model.settings_, model.solution_, name(model.index_name_)
    scales = {"rank": f"the ranks of {index}, scaled to run from 0 to 1", "raw": f"{index} itself"}
    yield f"With {math('U')} for {index}, the varying-coefficient model is"
    yield Formula(r"Y = \sum_j a_j(U)\,X_j + \varepsilon")
    if model.screened_out_:
        yield (
            "Terms were first screened by forward selection, in which each could enter as a "
            "constant or as a rough curve."
        )
    if fit.penalised:
        yield (
            f"A local linear fit on {scales[settings.local_scale]}, at "
            f"{len(fit.penalised.levels):,} anchor points, was penalised by group SCAD on each "
            f"term's levels {math('a_j')} and slopes {math('b_j')}:"
        )
        yield Formula(
            r"\mathrm{RSS}_h + \sum_j p_{\lambda_1}(\|a_j\|) + \sum_j p_{\lambda_2}(\|b_j\|)"
        )
        solved = (
            f"At λ₁ = {number(fit.penalised.lambda_level)} and "
            f"λ₂ = {number(fit.penalised.lambda_slope)}, the optimality residual "
            f"is {number(fit.penalised.optimality_residual, 1)}. "
        )
        yield solved + (
            "These penalties have the least BIC on a grid, and their zeros are the verdicts."
            if settings.criterion == "bic"
            else "The structures along a grid of penalties were refitted and scored by their "
            "marginal likelihood, with a price for each term as in the extended BIC. The best was "
            "changed a term at a time while its score improved. Where the residuals called for "
            "it, the score weighted rows by their noise and clipped outliers."
        )
    if settings.bandwidth == "auto" and settings.degree == 1:
        chosen = [
            f"{number(h, 2)} for {name(term)} ({_KERNELS[kernel]})"
            for term, h, kernel in zip(
                model.structure_, fit.selected.bandwidths, fit.selected.kernels, strict=True
            )
            if kernel
        ]
        yield (
            f"Each curve is a kernel ridge regression on {scales[model.index_scale_]}, with its "
            f"own kernel and bandwidth: {listing(chosen)}. Constants are fitted beside the curves "
            "by profile least squares. Standard errors are of sandwich form (HC3), plus an "
            "allowance for smoothing bias. Simultaneous bands use the volume-of-tube formula."
            if chosen
            else "No term varies, so the final fit is least squares, with sandwich standard "
            "errors (HC3)."
        )
    else:
        yield (
            f"Curves are local {('constant', 'linear')[settings.degree]} fits on "
            f"{scales[model.index_scale_]}, with the Epanechnikov kernel and the bandwidth "
            f"{number(model.bandwidth_)}. Constants are fitted by profile least squares. Standard "
            "errors are of sandwich form (HC3) and make no allowance for smoothing bias. "
            "Simultaneous bands use the volume-of-tube formula."
        )
    yield (
        "The tests of a zero and of a constant effect are robust score tests in a least squares "
        "fit that gives every term the same few smooth functions of the index."
    )


def references(model: "Model") -> list[str]:
    cited = [
        "Fan, J. and Huang, T. (2005). Profile likelihood inferences on semiparametric "
        "varying-coefficient partially linear models. Bernoulli 11, 1031–1057."
    ]
    if model.penalized_:
        cited.append(
            "Fan, J. and Li, R. (2001). Variable selection via nonconcave penalized likelihood and "
            "its oracle properties. Journal of the American Statistical Association 96, 1348–1360."
        )
    return cited
