#!/usr/bin/env bash
# Compare with live R and check the R package, in a conda-forge environment of its own, and write
# out/validation.*. With --install-only, make that environment and stop.
# WITHOUT_DR=1 leaves out what comes from CRAN, for a machine that cannot reach it. np always runs.
set -euo pipefail
cd "$(dirname "$0")/.."
env="${RENV:-$PWD/.renv}"

packages=(
  # conda-forge has neither rpy2 nor libpython for a later Python, and no np for a later R.
  python=3.14 libpython pip pango rpy2 r-base=4.5
  r-np r-mass r-mgcv r-sandwich r-survey r-survival r-jsonlite # the references
  r-reticulate r-generics r-png r-testthat                     # the R package
)

conda=$(command -v micromamba || command -v mamba || command -v conda) || {
  echo "make validate needs micromamba, mamba or conda on the PATH." >&2
  exit 1
}
inside() { "$conda" run -p "$env" "$@"; }

if [ "$(cat "$env/.has-r" 2>/dev/null)" != "${packages[*]}" ]; then
  verb=$([ -d "$env/conda-meta" ] && echo install || echo create)
  "$conda" "$verb" -q -y -p "$env" --override-channels -c conda-forge "${packages[@]}"
  echo "${packages[*]}" >"$env/.has-r"
fi
if [ pyproject.toml -nt "$env/.has-package" ]; then
  inside python -m pip install -q -e . pytest
  touch "$env/.has-package"
fi
[ "${1:-}" != --install-only ] || exit 0

from_cran() {
  inside Rscript -e 'name <- commandArgs(TRUE)' \
    -e 'if (requireNamespace(name, quietly = TRUE)) quit()' \
    -e 'if ("@CRAN@" %in% getOption("repos")) chooseCRANmirror(ind = 1, local.only = TRUE)' \
    -e 'install.packages(name); invisible(loadNamespace(name))' "$1"
}

switch=
if [ "${WITHOUT_DR:-0}" = 1 ]; then
  switch=--without-dr
  echo "WITHOUT_DR=1: live dr is left out. Its recorded output is still checked."
else
  from_cran dr || {
    echo "dr could not be installed from CRAN. To go on without it: make validate WITHOUT_DR=1" >&2
    exit 1
  }
  # Only `make trials` and `make bench` use MAVE, and they say when it did not run.
  from_cran MAVE || echo "MAVE could not be installed from CRAN. No test here needs it." >&2
fi

# The report is written even when a test fails, since it shows what differs.
status=0
inside python -m pytest -q validation/live $switch || status=1
mkdir -p out
inside condcov-report validate $switch \
  --out out/validation.html --out out/validation.pdf --out out/validation.json || status=1
exit $status
