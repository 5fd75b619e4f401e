"""Seeded tables with every type of column, as plain lists that R and pandas both build from."""

import random

import pandas as pd

LEVELS = {
    "g": ["q", "p", "r"],
    "h": ["4", "6", "8", "10"],
    "u": ["u", "unused", "u ", "é"],
    "o": ["low", "mid", "high", "top"],
}
WORDS = ["ant", "Bee", "cow", "NA"]
NUMERALS = ["1", "2", "10", "2.5"]
DAYS = [f"2020-{month:02}-{day:02}" for month in (5, 6, 7) for day in (1, 9, 15, 28)]

# Each column's type, and how to draw one of its values.
_COLUMNS = {
    "y": ("double", lambda r: round(r.gauss(10, 2), 3)),
    "a": ("double", lambda r: round(r.gauss(0, 2), 4)),
    "b": ("double", lambda r: round(r.uniform(0.1, 5), 2)),
    "x.1": ("double", lambda r: r.randint(1, 30) / 20),
    "my col": ("double", lambda r: round(r.lognormvariate(3, 1.5), 1)),
    "age": ("integer", lambda r: r.randint(20, 80)),
    "k": ("integer", lambda r: r.choice([0, 1, 2, 10])),
    "flag": ("logical", lambda r: r.random() < 0.5),
    "ok": ("logical", lambda r: r.random() < 0.7),
    "g": ("factor", lambda r: r.choice(LEVELS["g"])),
    "h": ("factor", lambda r: r.choice(LEVELS["h"])),
    "u": ("factor", lambda r: r.choice(["u", "u ", "é"])),
    "o": ("ordered", lambda r: r.choice(LEVELS["o"])),
    "s": ("character", lambda r: r.choice(WORDS)),
    "z": ("character", lambda r: r.choice(NUMERALS)),
    "day": ("date", lambda r: r.choice(DAYS)),
}


def draw_table(rng: random.Random) -> dict[str, dict]:
    """A table in which each column has missing values with probability one half."""
    n = rng.randint(25, 45)
    table = {}
    for name, (kind, draw) in _COLUMNS.items():
        share = rng.choice([0, 0.06])
        values = [None if rng.random() < share else draw(rng) for _ in range(n)]
        table[name] = {"type": kind, "values": values, "levels": LEVELS.get(name, [])}
    return table


def as_frame(table: dict[str, dict]) -> pd.DataFrame:
    def column(kind: str, values: list, levels: list[str]) -> object:
        if levels:
            return pd.Categorical(values, levels, ordered=kind == "ordered")
        if kind == "date":
            return pd.to_datetime(values)
        if kind == "logical" and None in values:
            return pd.array(values, dtype="boolean")
        return values

    return pd.DataFrame({k: column(v["type"], v["values"], v["levels"]) for k, v in table.items()})
