"""The demonstration: an ordinary analysis of the Boston data."""

from pathlib import Path

from ..datasets import BOSTON_CREDIT, BOSTON_PATH
from .spec import Analysis

_NOTES = f"""Each row is a census tract of Boston in 1970: medv is its median home value in \
$1000s, capped at 50, and lstat the percentage of residents of lower status.

{BOSTON_CREDIT}"""


def demo_analysis(folder: Path) -> Analysis:
    """Both kinds of model, with the reports written into `folder`."""
    document = {
        "version": 1,
        "title": "House values in Boston",
        "notes": _NOTES,
        "outputs": ["report.html", "report.pdf", "report.json"],
        "data": {"file": str(BOSTON_PATH)},
        "model": [
            {"name": "directions", "formula": "medv ~ log(crim) + . - crim"},
            {
                "name": "effects",
                "estimator": "VaryingCoefficientRegressor",
                "formula": "medv ~ log(crim) + rm + nox + ptratio + tax + age",
                "index": "lstat",
            },
        ],
    }
    return Analysis(document, folder)
