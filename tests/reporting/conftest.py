import html
import re

import numpy as np
import pandas as pd
import pytest

import condcov_report as ccr


@pytest.fixture(scope="session")
def make_frame():
    """y rises with x1 and falls with x2; the other columns are noise."""

    def make(n=300, p=4, seed=0, signal=1.0):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j + 1}" for j in range(p)])
        return frame.assign(y=signal * (2 * frame["x1"] - frame["x2"]) + rng.normal(size=n))

    return make


@pytest.fixture(scope="session")
def small_fit(make_frame):
    return ccr.KernelSIR().fit_formula("y ~ .", make_frame())


@pytest.fixture(scope="session")
def small_report(small_fit):
    return ccr.Report(small_fit, title="A title", author="An author")


@pytest.fixture(scope="session")
def visible_text():
    def text(page):
        body = page.partition("<body>")[2].partition("<script")[0]
        body = re.sub("</?(var|b|a|span|em)\\b[^>]*>", "", body)
        return " ".join(html.unescape(re.sub("<[^>]+>", " ", body)).split())

    return text
