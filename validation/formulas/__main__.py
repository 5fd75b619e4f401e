"""python -m validation.formulas [--seed S] [--count N] [--show] [--record]. It needs Rscript."""

import argparse
from collections import Counter

from . import compare
from .grammar import generate

parser = argparse.ArgumentParser(description="Compare generated formulas with R's model.matrix.")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--count", type=int, default=5000)
parser.add_argument("--show", action="store_true", help="list the refusals and the warnings too")
parser.add_argument("--record", action="store_true", help="write R's answers for the tests")
options = parser.parse_args()

cases, tables = generate(options.seed, options.count)
if options.record:
    compare.record(cases, tables, options.seed)
    raise SystemExit
version, answers = compare.ask_r(cases, tables)
outcomes = compare.compare(cases, tables, answers)
shown = compare.FAULTS + (compare.REFUSED, compare.TOLD) * options.show
for outcome in sorted(outcomes, key=lambda outcome: outcome.verdict):
    if outcome.verdict in shown:
        print(*outcome, sep="\t")
print(f"\n{options.count} formulas of seed {options.seed}, beside {version}")
for verdict, count in Counter(outcome.verdict for outcome in outcomes).most_common():
    print(f"{count:6}  {verdict}")
print(
    f"Of those that R accepts, {compare.accepted_share(outcomes):.1%} are accepted, and match it."
)
raise SystemExit(any(outcome.verdict in compare.FAULTS for outcome in outcomes))
