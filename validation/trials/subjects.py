"""Whether the search that `analyze` runs finds a panel's subjects, and invents none elsewhere."""

import condcov_report as ccr
from condcov_report.diagnostics.subjects import find_subject

from .runs import Case, Row, Settings, measure, summarise


def subjects(settings: Settings) -> list[Row]:
    """The column taken for subjects, in five panels (rows shuffled) and twenty cross-sections."""

    def figures(runs) -> Row:
        wrong = runs[~runs["right"].astype(bool)]
        named = [f"{row.Table}: {row.column}" for row in wrong.itertuples()]
        return {"Right": len(runs) - len(wrong), "Wrong": ", ".join(named) or "none"}

    kinds = ("panels", "cross-sections")
    cases = [case for kind in kinds for case in settings.cases([kind], settings.tables(kind), 1)]
    return summarise(measure(_run, cases, settings), figures, settings)


def _run(case: Case) -> Row:
    table = case.table
    frame = table.frame.sample(frac=1, random_state=case.generator(), ignore_index=True)
    formula = f"`{table.y.name}` ~ {' + '.join(f'`{name}`' for name in table.X)}"
    found = find_subject(frame, ccr.KernelSIR().prepare(formula, frame))
    column = found.column if found else None
    return {"column": column or "none found", "right": column == table.subject}
