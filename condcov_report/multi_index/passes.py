"""Steps on all the rows of a large table, which is read in blocks and never copied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..threads import blocks, map_tasks, split_rows, total
from .components import Components
from .likelihoods import Likelihood, WorkingValues
from .model import IndexModel, IndexProblem, Jacobian, jacobians, normal_equations
from .newton import TOLERANCE, StepSolution, advance, evaluate, newton_direction, penalty
from .sparsity import term_prior

_BLOCK_WIDTH = 24  # Gives blocks of about 1,400 rows, whose columns stay in the cache.
# A step leaves about a seventh of the distance that it covers. After one that is shorter than this
# many standard errors a coefficient, the fit is within a third of one.
_CLOSE = 2.3


@dataclass(frozen=True, eq=False)
class AllRows:
    """A table's predictors, with their weights and their likelihood."""

    X: np.ndarray
    components: Components
    weights: np.ndarray
    likelihood: Likelihood

    def problem(self, rows: slice | np.ndarray) -> IndexProblem:
        Z = self.components.of(self.X[rows])
        return IndexProblem(
            Z, self.components.variances, self.weights[rows], self.likelihood.take(rows)
        )

    def linearised(
        self, rows: slice, model: IndexModel, tangent: np.ndarray
    ) -> tuple[list[Jacobian], WorkingValues, float]:
        """These rows' slopes, working values and loss."""
        fit = evaluate(self.problem(rows), model)
        return jacobians(model, fit.rows, tangent @ fit.problem.Z), fit.working, fit.loss

    def each(self, work: Callable[[slice], np.ndarray]) -> list[list[np.ndarray]]:
        tasks = split_rows(len(self.X), _BLOCK_WIDTH)
        return map_tasks(lambda task: [work(rows) for rows in blocks(task, _BLOCK_WIDTH)], tasks)

    def sum(self, work: Callable[[slice], np.ndarray]) -> np.ndarray:
        tasks = split_rows(len(self.X), _BLOCK_WIDTH)
        return total(map_tasks(lambda task: total(map(work, blocks(task, _BLOCK_WIDTH))), tasks))

    def gram(self, model: IndexModel, tangent: np.ndarray) -> np.ndarray:
        """The information bordered by the score, with the loss in its corner."""

        def work(rows: slice) -> np.ndarray:
            slopes, working, loss = self.linearised(rows, model, tangent)
            gram = normal_equations(slopes, working, self.weights[rows], self.likelihood.coupled)
            gram[-1, -1] = loss
            return gram

        return self.sum(work)


def finish(
    rows: AllRows,
    model: IndexModel,
    steps: int,
    move: bool = True,
    rounds: int = 3,
    terms: Sequence[np.ndarray] = (),
) -> IndexModel:
    """Gauss–Newton steps on all rows, until the fit is within its own standard errors.

    A pass checks the step before it, which is halved if the loss rose. The last step is taken
    under the prior of `terms`, as `term_prior` has them.
    """
    variances = rows.components.variances
    last: tuple[StepSolution, np.ndarray, np.ndarray, float] | None = None
    for remaining in range(steps - 1, -1, -1):
        tangent = model.tangent(variances) if move else np.empty((0, len(variances)))
        gram = rows.gram(model, tangent)
        loss = gram[-1, -1]
        if last is not None and loss + penalty(model) > last[3] + 1e-9 * abs(last[3]):
            found, tangent, change, least = last
            last = found, tangent, change / 4, least
            model = advance(found.model, tangent, change / 4 if remaining else 0 * change)
            continue
        found, change, promise = newton_direction(gram, model, tangent, rounds)
        last = found, tangent, change, loss + penalty(found.model)
        model = advance(found.model, tangent, change)
        if promise < (_CLOSE**2 * found.used.sum() if move else TOLERANCE):
            if terms:
                before = replace(found.model, term_prior=term_prior(model, found, terms))
                model = advance(before, tangent, newton_direction(gram, before, tangent, 0)[1])
            break
    return model
