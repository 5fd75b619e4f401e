"""The simulated varying-coefficient designs of the study and of the trials, and their samples."""

import zlib
from dataclasses import dataclass

import numpy as np
import pandas as pd

from condcov_report.diagnostics.simulation import designs

MODELS = ["V1", "V2", "V3"]


@dataclass(frozen=True)
class Cell:
    design: designs.VaryingDesign
    n: int

    @property
    def name(self) -> str:
        return f"{self.design.name}, n = {self.n}"

    def sample(self, run: int) -> tuple[pd.DataFrame, np.ndarray]:
        rng = np.random.default_rng([zlib.crc32(self.name.encode()), run])
        return self.design.sample(self.n, rng)

    def error(self, curves: np.ndarray, index: pd.Series) -> float:
        """The mean over the rows of Σ_j (â_j − a_j)²."""
        return float(((curves - self.design.curves(index).to_numpy()) ** 2).sum(axis=1).mean())


PLAIN = [Cell(designs.varying(model), n) for model in MODELS for n in (200, 400)]
HARD = [
    Cell(designs.varying(model, **change), 400)
    for change in ({"index": "beta"}, {"noise": "t3"}, {"noise": "spread"})
    for model in MODELS
]
WIDE = [Cell(designs.varying(model, p=200), 400) for model in MODELS]
NOISE = [Cell(designs.varying("noise"), n) for n in (200, 400)]
