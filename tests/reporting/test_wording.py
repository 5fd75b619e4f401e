import numpy as np
import pandas as pd
import pytest

from condcov_report.reporting import wording
from condcov_report.reporting.cells import columns_of
from condcov_report.reporting.document import Table


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.0, "0"),
        (1.0, "1.00"),
        (-0.012345, "−0.0123"),
        (9.9996, "10.0"),
        (1234.56, "1,235"),
        (9.9996e-5, "0.000100"),
        (1.234e-9, "1.23×10⁻⁹"),
        (-5e12, "−5.00×10¹²"),
        (np.nan, "–"),
        (-np.inf, "−∞"),
    ],
)
def test_numbers_have_three_significant_digits(value, text):
    assert wording.number(value) == text


def test_rounding_never_claims_all_or_nothing():
    shares = [0, 0.001, 0.5, 0.999, 1]
    assert [wording.percent(share) for share in shares] == ["0%", "<1%", "50%", ">99%", "100%"]
    assert wording.p_value(0.0004) == "<0.001"
    assert wording.fixed(-0.0001) == "0.000"


def test_lists_and_counts_read_as_english():
    assert wording.listing("abc") == "a, b and c"
    assert wording.listing("abcdefgh", most=3) == "a, b and six more"
    assert [wording.count(n, "row") for n in (0, 1, 1200)] == ["no rows", "one row", "1,200 rows"]


def test_a_name_cannot_smuggle_in_a_formula():
    sentence = f"See {wording.name(wording.math('x'))}."
    assert wording.spans(sentence) == [("text", "See "), ("name", "x"), ("text", ".")]
    assert wording.capital(wording.name("rm")) == wording.name("rm")


def test_cells_are_formatted_by_type_and_padded_to_the_decimal_point():
    frame = pd.DataFrame(
        {
            "term": ["a", None, "c"],
            "estimate": [1234.5, 0.0123, 1.5],
            "p_value": [0.5, 1e-9, np.nan],
            "rows": [1, 20, 3000],
            "kept": [True, False, True],
        }
    )
    term, estimate, p, rows, kept = columns_of(Table(frame, "T"))
    assert term.cells == ["a", "–", "c"]
    assert (estimate.cells, estimate.pads) == (["1,234", "0.0123", "1.50"], [4.5, 0, 2])
    assert (p.header, p.cells) == ("p-value", ["0.500", "<0.001", "–"])
    assert rows.cells == ["1", "20", "3,000"]
    assert (kept.kind, kept.cells) == ("text", ["yes", "no", "yes"])
