"""Proofs in exact and ball arithmetic.

FLINT is slow to load, so the modules that define the public names import the others on first use.
"""

from svmqp.proofs.auditing import Audit, Shortfall, audit
from svmqp.proofs.certificate import Certificate, certify
from svmqp.proofs.exact import solve_exact
from svmqp.proofs.exact_solution import ExactSolution

__all__ = ["Audit", "Certificate", "ExactSolution", "Shortfall", "audit", "certify", "solve_exact"]
