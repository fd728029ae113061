"""Solve a formulation, and turn the answer into a checked `Solution`."""
