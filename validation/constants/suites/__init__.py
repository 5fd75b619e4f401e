"""Each module's `runs(repeats)` lists seeded runs that take a few seconds in all."""
