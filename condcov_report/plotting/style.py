"""The colours of every figure: Okabe and Ito's, which colour-blind readers can tell apart.

Text in figures is never TeX, so that users' names show literally: write Unicode (β, n⁻¹, Σ).
"""

BLUE, ORANGE, GREEN, VERMILION = "#0072b2", "#e69f00", "#009e73", "#d55e00"
PURPLE, SKY = "#cc79a7", "#56b4e9"
INK, GREY, LIGHT = "#1f2933", "#7b8794", "#cbd2d9"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK)
DIVERGING, SEQUENTIAL = "RdBu_r", "Blues"
