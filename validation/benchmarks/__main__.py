"""Time the package beside its peers, and print the ratios as Markdown."""

import argparse
from importlib import import_module

from . import harness

GROUPS = ["directions", "varying", "dependence", "kernel", "sliced", "sparse", "files", "reports"]
ON_REQUEST = ["interfaces", "shapes", "diagnostics"]

parser = argparse.ArgumentParser(prog="python -m validation.benchmarks", description=__doc__)
parser.add_argument(
    "groups",
    nargs="*",
    help=f"by default {', '.join(GROUPS)}; on request also {', '.join(ON_REQUEST)}",
)
parser.add_argument("--smoke", action="store_true", help="only check that they run, on small data")
given = parser.parse_args()
if unknown := set(given.groups) - {*GROUPS, *ON_REQUEST}:
    parser.error(f"there is no group called {min(unknown)!r}.")
harness.SMOKE = given.smoke
if given.smoke:
    print("This is a smoke test: its sizes are cut down, and its figures mean nothing.")
for name in given.groups or GROUPS:
    module = import_module(f".{name}", __package__)
    print(f"\n## {module.__doc__.splitlines()[0].rstrip('.')}\n")
    harness.print_table(module.rows())
