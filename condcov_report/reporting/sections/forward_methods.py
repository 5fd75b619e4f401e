"""The methods of a forward regression, with the choices that a fit really made."""

from typing import Any

from ...engine.variances.base import FOLDS
from ...plotting.outcome import Response
from ..document import Block, Formula
from ..wording import amount, count, math, name
from .forward_findings import is_diffuse
from .forward_fit import fold_kind
from .method_text import LOUBES, Text

_MACKAY = "MacKay, D. J. C. (1992). Bayesian interpolation. Neural Computation 4, 415–447."
_DUCHON = (
    "Duchon, J. (1977). Splines minimizing rotation-invariant semi-norms in Sobolev spaces. In "
    "Constructive Theory of Functions of Several Variables, 85–100. Springer."
)
_SIGMA, _LOG_N = r"\mathrm{Cov}(\mathrm{E}[X\mid Y])", r"\log n"
_ESTIMATED = {
    True: "The directions started from the kernel estimate of the covariance of the predictors' "
    "conditional means (Loubes, Marteau and Solís, 2020), and were refined together with a spline "
    "link by penalised likelihood.",
    False: "The rows were too few or too well separated to refine these directions by likelihood, "
    "so they were those of inverse regression with a ridge, over which a spline link was fitted.",
}


def _modelled(model: Any) -> str:
    response = Response(model)
    mean = response.mean(name)
    if response.outcome is None or response.is_probability:
        return f"the {mean.replace('probability', 'log odds', 1)}"
    family = response.outcome.family
    return f"the {mean}" if family.linear else f"the {family.link_name} of the {mean}"


def _choices(model: Any) -> str:
    """What was decided from the data, in the past tense."""
    said = []
    if model.sparse_:
        said.append("Predictors were first selected by sparse inverse regression.")
    if getattr(model, "response_scale_", "raw") != "raw":
        said.append(
            f"The directions were estimated on the response's {model.response_scale_}, and the "
            "link on its own scale."
        )
    if model.spread_:
        said.append("The spread of the noise was a second function of the same directions.")
    return "".join(f" {sentence}" for sentence in said)


def paragraph(model: Any) -> str:
    d = model.n_components_
    chosen = (
        f"The number of directions, {amount(d) if d else 'none'}, was chosen by a penalised "
        "likelihood criterion."
        if model.n_components == "auto"
        else f"The number of directions was fixed at {d}."
    )
    lags = getattr(model, "lags_", 0)
    past = f" The predictors were joined by {count(lags, 'lag')} of each series." * bool(lags)
    tests = " Each predictor was tested given the others by a Wald test with a sandwich variance"
    if model.sparse_:
        tests += ", with Bonferroni's correction for all candidates."
    else:
        tests += f", and eliminated backwards at a family-wise level of {model.alpha:g}."
    return (
        f"We modelled {_modelled(model)} as a smooth function of a few linear combinations of the "
        f"predictors (a multi-index model).{past} {_ESTIMATED[model.refined_]}"
        f"{_choices(model)} {chosen}{tests * (not is_diffuse(model))} Prediction was assessed by "
        f"cross-validation{fold_kind(model)}, which repeated the search for directions in each of "
        f"{amount(FOLDS)} folds."
    )


def describe(model: Any) -> Text:
    blocks: list[Block] = [
        f"For predictors {math('X')} and {math('d')} directions {math('b_j')}, "
        f"{_modelled(model)} is",
        Formula(r"m(b_1^{\top}X,\,\ldots,\,b_d^{\top}X)."),
        f"The surface {math('m')} is a plane plus a polyharmonic spline (Duchon, 1977). "
        "Gauss–Newton steps move it and the directions together, under normal priors whose "
        "variances maximise the marginal likelihood (MacKay, 1992). Starts come from the kernel "
        f"estimate of {math(_SIGMA)} and from the residuals. Nothing is assumed of the predictors' "
        "distribution. A further direction is kept if it lowers −2 log likelihood by more than "
        f"{math(_LOG_N)} and a penalty for each of its free loadings.",
    ]
    tests = (
        "Standard errors come from the sandwich of the joint step, with an allowance for the bias "
        "of smoothing, and hold for the chosen number of directions. A term's test is Wald's, that "
        "its loadings are zero in every direction. Sentences name only the loadings of needed "
        f"predictors that differ from zero at the {model.alpha:g} level. "
    )
    blocks.append(f"{tests * (not is_diffuse(model))}The link's band is from the tube formula.")
    if not model.refined_:
        blocks.append(
            "In this fit the steps move the surface alone. The directions stay as inverse "
            "regression with a ridge gives them, as they do with fewer than three rows a column or "
            "with classes that are nearly separated."
        )
    return blocks, [LOUBES, _DUCHON, _MACKAY]
