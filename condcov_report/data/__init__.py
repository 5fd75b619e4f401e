"""From files, tables and formulas to the checked numbers that estimators are fitted to."""

from .assemble import from_array, from_formula, from_frame
from .model_data import ModelData
from .reticulate import prepare_session

__all__ = ["ModelData", "from_array", "from_formula", "from_frame"]

prepare_session()
