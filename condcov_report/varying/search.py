"""The structure of least score, its rivals, and the probabilities of the verdicts.

A structure gives each part a place in the grid of ratios. Its score is −2 log of its marginal
likelihood, plus a price for each term, curve and bend. Where the sandwich variance of a part
exceeds the model's by some factor, that part's evidence counts for so much less.
"""

from collections.abc import Iterable

import numpy as np
from scipy.special import logit

from .inputs import CONSTANT, FREE, VARYING, ZERO
from .parts import BEND, CURVE, LINE, Parts, Scan
from .posterior import Posterior, posterior, prior_chances

# What a curve and a bend cost, as shares of the problem's price. A bend is the cheaper, so that
# an effect is said to change with the index only when no bend explains the same pattern.
CURVE_PRICE, BEND_PRICE = 0.5, 0.35
_SETTLED = 0.25  # A change of ratios that gains less than this is not worth another scan.
_WINDOW = 10.0  # A rival whose score is worse by more than this is not followed.


class Search:
    """Scores of structures, with a record of those that were scanned.

    `design_effects` is each part's design effect. `pilot` is a scan from which the price of each
    part's freedom is taken, for the share of it that the design effect adds.
    """

    def __init__(self, parts: Parts, design_effects: np.ndarray, pilot: Scan) -> None:
        self.parts, self.pilot, self.lowest = parts, pilot, parts.lowest.copy()
        price = parts.problem.price
        self.prices = parts.free * price * np.array([0.0, CURVE_PRICE, BEND_PRICE])[parts.kinds]
        # A term with any part pays once more, so that a line alone is in when its χ² exceeds the
        # price. The line's own freedom costs 1 + log χ² of that. As in a mixed model's BIC, the
        # price counts independent units, since a term may be constant within them.
        units = parts.problem.spec.variance
        price = max(price - np.log(units.size / units.n_units), 2.0)
        self.term_price = price - 1 - np.log(price)
        self._charge(design_effects)
        self.allowed, self._each = parts.allowed(), np.arange(len(parts))
        self._scans: dict[bytes, tuple[np.ndarray, Scan]] = {}

    def _charge(self, design_effects: np.ndarray) -> None:
        parts, self.design_effects = self.parts, design_effects
        self.entry = self.term_price * design_effects[parts.kinds == LINE] * ~parts.problem.required
        freedom = self.pilot.log_dets - self.pilot.log_dets[:, :1]
        self.charges = (design_effects - 1)[:, None] * freedom + (design_effects * self.prices)[
            :, None
        ]
        self.charges[:, 0] = 0.0

    def nearest(self, ratios: np.ndarray, inside: np.ndarray) -> np.ndarray:
        """The structure in which these free parts are in, with about these ratios."""
        grid = self.parts.grid
        steps = np.sqrt(grid[:-1] * grid[1:]).searchsorted(ratios).clip(1)
        steps[self.parts.free & ~inside] = 0
        return steps.clip(self.lowest, self.parts.highest)

    def score(self, steps: np.ndarray) -> float:
        known = self._scans.get(steps.tobytes())
        fit = known[1].score if known else self.parts.score(self.parts.grid[steps])
        paid = self.charges[self._each, steps].sum() + self.entry @ (self._counts(steps) > 0)
        return fit + float(paid)

    def _counts(self, steps: np.ndarray) -> np.ndarray:
        """(terms,) how many parts each has."""
        return np.bincount(self.parts.terms, steps > 0)

    def scan(self, steps: np.ndarray) -> Scan:
        if (key := steps.tobytes()) not in self._scans:
            self._scans[key] = steps, self.parts.scan(self.parts.grid[steps])
        return self._scans[key][1]

    def changes(self, steps: np.ndarray) -> np.ndarray:
        """(parts, grid) how the score changes if one part alone takes another ratio."""
        scan, terms = self.scan(steps), self.parts.terms
        changes = scan.fits + scan.log_dets + self.charges
        alone = self._counts(steps)[terms] == (steps > 0)
        changes[:, 1:] += (alone * self.entry[terms])[:, None]
        return changes - changes[self._each, steps, None]

    def descend(self, steps: np.ndarray, allowed: np.ndarray | None = None) -> np.ndarray:
        """Make the moves that lower the score, several at once where they do so together."""
        allowed = self.allowed if allowed is None else allowed
        while True:
            changes = np.where(allowed, self.changes(steps), np.inf)
            targets = changes.argmin(axis=1)
            gains = -changes[self._each, targets]
            switches = (targets > 0) != (steps > 0)
            movers = np.flatnonzero(gains > np.where(switches, 1e-6, _SETTLED))
            movers = movers[np.argsort(-gains[movers], kind="stable")]
            best, least, count = steps, self.score(steps) - 1e-7, len(movers)
            while count:
                trial = steps.copy()
                trial[movers[:count]] = targets[movers[:count]]
                if (score := self.score(trial)) < least:
                    best, least = trial, score
                elif best is not steps:
                    break
                count //= 2
            if best is steps:
                return steps
            steps = best

    def best(self, starts: Iterable[np.ndarray]) -> np.ndarray:
        """The best structure that descent finds, from each start and after each exchange.

        An exchange leaves one part out and lets the others take over its work. That gets past a
        part which masks a better one, and puts the close rivals on record.
        """
        steps = min(map(self.descend, starts), key=self.score)
        waiting = self._droppable(steps)
        while waiting:
            rival, allowed = steps.copy(), self.allowed.copy()
            part = waiting.pop()
            rival[part], allowed[part, 1:] = 0, False
            reachable = np.where(allowed, self.changes(rival), 0.0).min(axis=1)
            hope = self.score(rival) + np.sort(reachable)[:2].sum()
            if hope < self.score(steps) + _WINDOW * self.design_effects[part]:
                rival = self.descend(rival, allowed)
                if self.score(rival) < self.score(steps) - _SETTLED:
                    before, steps = steps, self.descend(rival)
                    waiting = [k for k in self._droppable(steps) if k in waiting or not before[k]]
        return steps

    def _droppable(self, steps: np.ndarray) -> list[int]:
        """The free parts that are in, with the one that is least needed last."""
        parts = np.flatnonzero(self.parts.free & (steps > 0) & (self.lowest == 0))
        return parts[np.argsort(-self.changes(steps)[parts, 0], kind="stable")].tolist()

    def require(self, steps: np.ndarray, parts: np.ndarray) -> np.ndarray:
        """The best structure near `steps` in which these parts are in.

        A test has shown them to matter. So where a design effect had kept one out, it is dropped.
        """
        overruled = np.isin(self._each, parts) & (steps == 0)
        self._charge(np.where(overruled, 1.0, self.design_effects))
        self.lowest[parts] = np.minimum(1, self.parts.highest[parts])
        self.allowed = self.parts.allowed(self.lowest)
        return self.descend(steps.clip(self.lowest))

    def hold(self, steps: np.ndarray) -> np.ndarray:
        """The same parts with their best ratios."""
        same = (np.arange(len(self.parts.grid)) > 0) == (steps > 0)[:, None]
        return self.descend(steps, self.allowed & (same | ~self.parts.free[:, None]))

    def verdicts(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each term's verdict, and by how much the score would rise under each: (terms, 3)."""
        parts, problem = self.parts, self.parts.problem
        verdicts, changes = parts.verdicts(steps > 0), self.changes(steps)
        changes /= self.design_effects[:, None]
        # What it costs to have each part in, or out. A forced part is priced as if it were free.
        unpaid = CURVE_PRICE * problem.price * ((parts.kinds == CURVE) & ~parts.free)
        entered = changes[:, 1:].min(axis=1) - changes[:, 0] + unpaid
        entering, present = parts.by_term(entered, np.nan), parts.by_term(steps > 0)
        margins = np.zeros((len(verdicts), 3))
        for term in np.flatnonzero(present.any(axis=0)):
            rest, mine = steps.copy(), parts.terms == term
            if term or not problem.intercept:
                rest[mine] = 0
                margins[term, ZERO] = self.score(rest) - self.score(steps)
                margins[term, ZERO] /= self.design_effects[mine & (steps > 0)].mean()
        flat = np.where(present[CURVE], -entering[CURVE], 0.0)
        needs_line = ~(present[LINE] | present[BEND])
        # Without its curve, a term that had no other part would pay again for the line.
        entry = self.term_price * (present[CURVE] & ~problem.required)
        margins[:, CONSTANT] = flat + np.where(needs_line, entering[LINE] + entry, 0.0)
        margins[:, VARYING] = np.where(present[CURVE], 0.0, entering[CURVE])
        if problem.intercept:
            margins[0, ZERO] = np.nan  # Whether it is zero depends on the data's offsets.
            if problem.fixed[0] == FREE and VARYING in verdicts[1:]:
                # Shifting a predictor whose effect varies changes the intercept's shape.
                verdicts[0], margins[0] = VARYING, (np.nan, np.nan, 0.0)
            elif problem.fixed[0] == FREE:
                verdicts[0] = VARYING if entering[CURVE, 0] < 0 else CONSTANT
        return verdicts, margins - margins[np.arange(len(verdicts)), verdicts, None]

    def probabilities(self, steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of each term's verdicts (terms, 3), and of its having a bend.

        Each structure on record gives every part's probability given the others. Those are
        averaged over the structures, each by its own posterior probability.
        """
        parts, (term_chance, chances) = self.parts, prior_chances(self.parts)
        # The prices exceed what the prior charges, by so much.
        rebates = parts.free * self.design_effects * (self.prices + 2 * logit(chances))
        # A term that matters also has the chance of being without each of its parts.
        odds = logit(term_chance) + parts.by_term(parts.free * np.log1p(-chances)).sum(axis=0)
        term_rebates = self.entry * (1 + 2 * odds / self.term_price)
        distinct: dict[bytes, tuple[np.ndarray, Scan]] = {}
        for found in sorted(self._scans.values(), key=lambda pair: self.score(pair[0])):
            distinct.setdefault(((found[0] > 0) & parts.free).tobytes(), found)
        excess = np.zeros(len(distinct))
        for k, (other, _) in enumerate(distinct.values()):
            differs = (other > 0).astype(int) - (steps > 0)
            entered = np.sign(self._counts(other)) - np.sign(self._counts(steps))
            if differs.any():
                excess[k] = self.score(other) - self.score(steps) - rebates @ differs
                excess[k] -= term_rebates @ entered
                excess[k] /= self.design_effects[differs != 0].mean()
        weights = np.exp((excess.min() - excess) / 2)
        weights *= weights > 1e-3
        table = np.zeros((4, len(parts.problem.terms)))
        for weight, (_, scan) in zip(weights / weights.sum(), distinct.values(), strict=True):
            if weight:
                table += weight * self._term_chances(posterior(parts, scan, self.design_effects))
        return table[:3].T, table[3]

    def _term_chances(self, found: Posterior) -> np.ndarray:
        """(4, terms) the chances of the three verdicts, and of a bend."""
        problem, out = self.parts.problem, self.parts.by_term(found.given[:, 0], 1.0)
        flat = np.where(problem.fixed == VARYING, 0.0, 1 - found.terms * (1 - out[CURVE]))
        if problem.intercept and problem.fixed[0] == FREE:
            flat[0] = flat.prod()
        zero = (1 - found.terms * (1 - out.prod(axis=0))) * ~problem.required
        return np.array([zero, (flat - zero).clip(0), 1 - flat, found.terms * (1 - out[BEND])])
