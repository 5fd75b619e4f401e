"""Smooth terms. Each hands over its functions and the root of its prior, whose width is its rank.

A line needs neither: it is a `Block` of the solver with no root.
"""
