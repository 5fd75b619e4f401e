"""Generated formulas beside live R. `python -m validation.formulas` runs more of them."""

from validation.formulas import compare
from validation.formulas.grammar import generate


def test_a_formula_gives_the_model_matrix_of_r_or_is_refused():
    cases, tables = generate(seed=12, count=1500)
    outcomes = compare.compare(cases, tables, compare.ask_r(cases, tables)[1])
    assert [outcome for outcome in outcomes if outcome.verdict in compare.FAULTS] == []
    assert compare.accepted_share(outcomes) >= 0.95
