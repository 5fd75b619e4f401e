"""Whether a panel's subjects are found, and none are invented in a cross-section.

Run `python -m validation.studies.subjects [tune|test]`.
"""

import sys

import pandas as pd

from condcov_report.data import from_frame
from condcov_report.diagnostics.subjects import find_subject

from ..trials import tables
from .tables import print_table


def subjects(table):
    """What is found with the table's own predictors, with its index, and with its subject too."""
    with_subject = table.frame[[*table.X, *filter(None, [table.subject])]]
    fits = {
        "Predictors": from_frame(table.X, table.y, {}),
        "With the index": from_frame(table.X, table.y, {"index": table.index}),
        "Subject as a predictor": from_frame(with_subject, table.y, {}),
    }
    found = {name: find_subject(table.frame, data) for name, data in fits.items()}
    return {name: one.column if one else "" for name, one in found.items()}


def main(half="test"):
    listed = [*tables.load(half, "panels"), *tables.load(half, "cross-sections")]
    rows = ({"Table": one.name, "Subject": one.subject or ""} | subjects(one) for one in listed)
    print_table(pd.DataFrame(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
