"""SIR, SAVE, pHd and IRE, as R's dr has them."""
