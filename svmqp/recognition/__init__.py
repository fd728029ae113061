"""Read the structure of a CVXPY problem, and carry a point back to its variables."""
