"""Trials on real tables, which decide the defaults. Run `python -m validation.trials --help`."""
