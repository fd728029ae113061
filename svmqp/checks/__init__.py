"""Recompute what a solver claims. Nothing here is shared with the code that solves."""
