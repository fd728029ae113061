"""The one place where Numba is asked to compile."""

from numba import njit

__all__ = ["njit"]
