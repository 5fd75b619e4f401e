"""R's methods on the trials' data, through Rscript.

Each result is kept in a folder under a key made of the peer's script and its input, so that it is
computed once. The folder is .trials_cache, or the one that CONDCOV_TRIALS_CACHE names.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

_HERE = Path(__file__).parent


def results(peer: str, inputs: list[pd.DataFrame], *arguments: str) -> list[dict | None]:
    """What the script `peer`.R gives for each input: named arrays, or None if it did not run."""
    folder = Path(os.environ.get("CONDCOV_TRIALS_CACHE", _HERE.parents[2] / ".trials_cache"))
    script = _HERE / f"{peer}.R"
    texts = [frame.to_csv(index=False, float_format="%.9g") for frame in inputs]
    keys = [_key(script.read_text(), *arguments, text) for text in texts]
    paths = [folder / f"{peer}-{key}.json" for key in keys]
    missing = {path: text for path, text in zip(paths, texts, strict=True) if not path.exists()}
    if missing and shutil.which("Rscript"):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory() as scratch:
            for path, text in missing.items():
                Path(scratch, path.stem).write_text(text)
            command = ["Rscript", _HERE / "run.R", script, scratch, folder, *arguments]
            subprocess.run(command, check=False, stdout=sys.__stderr__)
    found = [_read(path) if path.exists() else None for path in paths]
    if absent := found.count(None):
        why = "R failed on them" if shutil.which("Rscript") else "Rscript is not on the PATH"
        name = " ".join([peer, *arguments])
        print(f"The peer {name} did not run on {absent} of {len(found)} inputs: {why}.\n")
    return found


def frame(X: pd.DataFrame, y: object, **others: object) -> pd.DataFrame:
    """A peer's input: y, the predictors as x1, x2, …, and any other columns."""
    return X.set_axis([f"x{j + 1}" for j in range(X.shape[1])], axis=1).assign(y=y, **others)


def _key(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:24]


def _read(path: Path) -> dict[str, np.ndarray]:
    return {name: np.array(v, dtype=float) for name, v in json.loads(path.read_text()).items()}
