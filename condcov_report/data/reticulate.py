"""What reticulate needs so that data frames and formulas pass intact from an R session.

Left alone, it hands over an integer NA as −2³¹ and a logical NA as FALSE, and it cannot convert
the text columns of pandas 3. Outside R, nothing here does anything.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

INSIDE_R = "rpycall" in sys.modules  # reticulate's own module
_INTEGER_NA = -(2**31)

# A logical NA is lost before Python sees it, unless this option of reticulate's is set.
_SETUP = """local({
  if (is.null(getOption("reticulate.pandas_use_nullable_dtypes")))
    options(reticulate.pandas_use_nullable_dtypes = TRUE)
  text <- function(x) {
    items <- reticulate::py_call(reticulate::py_get_attr(x, "tolist"))
    if (inherits(items, "python.builtin.object")) items <- reticulate::py_to_r(items)
    vapply(items, function(item) if (is.character(item)) item else NA_character_, "")
  }
  home <- asNamespace("reticulate")
  for (kind in c("pandas.arrays.ArrowStringArray", "pandas.arrays.StringArray"))
    if (is.null(utils::getS3method("py_to_r", kind, optional = TRUE, envir = home)))
      registerS3method("py_to_r", kind, text, envir = home)
  TRUE
})"""


def _r(code: str) -> Any:
    return vars(sys.modules["__main__"])["r"][code]


def prepare_session() -> None:
    """Have reticulate keep every NA of a data frame, and give tables back as plain data frames."""
    if INSIDE_R:
        _r(_SETUP)


def formula_text(formula: object) -> object:
    """An R formula object as text. Anything else is returned as it is."""
    if INSIDE_R and type(formula).__name__ == "PyCapsule":
        return _r("function(f) deparse1(f, control = 'digits17')")(formula)
    return formula


def with_missing(values: np.ndarray) -> np.ndarray:
    """Numbers, with NaN for R's integer NA."""
    if INSIDE_R and values.dtype.kind in "if" and (absent := values == _INTEGER_NA).any():
        return np.where(absent, np.nan, values)
    return values


def frame_with_missing(frame: pd.DataFrame) -> pd.DataFrame:
    """A data frame that reticulate converted before `prepare_session`, with its integer NA back."""
    if not INSIDE_R:
        return frame
    integers = [name for name, kind in frame.dtypes.items() if kind == np.int32]
    return frame.assign(**{name: with_missing(frame[name].to_numpy()) for name in integers})
