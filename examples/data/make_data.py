"""Writes the simulated data beside it: `python examples/data/make_data.py`."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
rng = np.random.default_rng(0)

# 150 markers on 80 samples. Four markers drive the response, through an exponential link.
markers = pd.DataFrame(rng.standard_normal((80, 150)), columns=[f"m{j}" for j in range(1, 151)])
signal = markers["m7"] + markers["m8"] - markers["m40"] + markers["m101"]
markers.insert(0, "activity", np.exp((signal + 0.5 * rng.standard_normal(80)) / 2))
markers.round(2).to_csv(HERE / "markers.csv", index=False)

# 25 years of months. Demand follows its last two values and last month's price, but not rain.
price, rain, noise = rng.standard_normal((3, 300))
demand = np.zeros(300)
for t in range(2, 300):
    demand[t] = 2 * np.tanh(0.3 * demand[t - 1] - 0.3 * demand[t - 2] - 0.5 * price[t - 1])
    demand[t] += 0.4 * noise[t]
months = pd.date_range("2000-01-01", periods=300, freq="MS")
series = pd.DataFrame({"demand": 20 + demand, "price": 5 + price, "rain": 8 + rain}, months)
series.round(2).to_csv(HERE / "demand.csv", index_label="month")

# Three varieties that differ in length and width, but not in mass or site.
codes = rng.integers(3, size=150)
seeds = pd.DataFrame(
    {
        "variety": np.array(["early", "late", "winter"])[codes],
        "length": 12 + np.array([0, 2, 2])[codes] + rng.standard_normal(150),
        "width": 6 + np.array([0, 0, 2])[codes] + rng.standard_normal(150),
        "mass": 40 + 3 * rng.standard_normal(150),
        "site": rng.choice(["north", "south"], 150),
    }
)
seeds.round(1).to_csv(HERE / "seeds.csv", index=False, sep=";", decimal=",")

# 80 patients with five visits each. The treatment helps more with age, and weight does not matter.
patient = np.repeat(np.arange(80), 5)
age, treated = rng.uniform(30, 75, 80)[patient], rng.integers(2, size=80)[patient]
dose, weight = rng.standard_normal((2, 400))
odds = np.exp(treated * (age - 35) / 12 + 0.8 * dose - 0.5 + rng.standard_normal(80)[patient])
visits = pd.DataFrame(
    {
        "patient": 1001 + patient,
        "improved": (rng.uniform(size=400) < odds / (1 + odds)).astype(int),
        "age": age + np.tile(np.arange(5), 80) / 2,
        "treated": treated,
        "dose": 20 + 4 * dose,
        "weight": 75 + 10 * weight,
    }
)
visits.round(1).to_csv(HERE / "visits.csv", index=False)
