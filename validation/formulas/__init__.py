"""Generated formulas on generated tables, compared with R's `model.matrix`."""
