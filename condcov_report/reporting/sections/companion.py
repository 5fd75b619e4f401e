"""An inverse regression that stands beside a forward one: Σ and its eigenvalues, in brief."""

from collections.abc import Iterator
from typing import Any

from ...registry import is_a
from ..document import Block, Section
from ..wording import count, math, name, names
from . import covariance, directions, method_text


def build(model: Any) -> Iterator[Section]:
    y, sigma = name(model.data_.response), math(r"\Sigma=\mathrm{Cov}(\mathrm{E}[X\mid Y])")
    text = f"Inverse regression asks the reverse question: how the predictors' means move with {y}."
    if hasattr(model, "covariance_"):
        text += f" The matrix {sigma} is the covariance of those means."
    if hasattr(model, "n_components_"):
        text += (
            f" They move along {count(model.n_components_, 'direction')}. That need not be the "
            f"number that {y} depends on: predictors that bend against one another add "
            "directions, and a symmetric link hides one."
        )
    blocks: list[Block] = [text]
    if is_a(model, "SparseSIR"):
        table = model.selection()
        chosen = names(table["term"][table["selected"]], 8) or "no predictor"
        blocks.append(f"Its sparse form selects {chosen}.")
        yield Section("Sparse inverse regression", appendix=blocks)
        return
    if not hasattr(model, "covariance_"):
        blocks += directions.dimension_table(model)
        yield Section("Sliced inverse regression", appendix=blocks)
        return
    blocks.append(covariance.moving(model))
    blocks += covariance.overview(model, curves=False)
    if hasattr(model, "n_components_"):
        blocks += directions.dimension_table(model)
    methods, references = method_text.of_covariance(model)
    yield Section("Conditional covariance", (), (), methods, references, blocks)
