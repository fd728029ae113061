"""Formulations from beyond the paper, one to a file, and the maps that join them."""
