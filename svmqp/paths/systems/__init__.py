"""The linear system of the rows whose terms are free, in three forms."""

from __future__ import annotations

from svmqp.linalg.arrays import Floats, Indices
from svmqp.paths.systems.base import FreeSystem, SystemSolution
from svmqp.paths.systems.feature_qr import FeatureSystem
from svmqp.paths.systems.hessian_cholesky import HessianSystem
from svmqp.paths.systems.kernel_cholesky import KernelSystem
from svmqp.paths.tracked_rows import TrackedRows

__all__ = ["FreeSystem", "SystemSolution", "system_for"]

#: Up to this many coordinates, or this many cells, a factor of the features beats one of K.
_MAX_WIDTH, _MAX_CELLS = 1_000, 2_000_000


def system_for(
    rows: TrackedRows, ridge: Floats, free: Indices, *, once: bool = False
) -> FreeSystem:
    """The fastest form, for affinely independent `free` rows. Set `once` if none will be added."""
    if rows.width is not None:
        if ridge.any() and rows.width <= _MAX_WIDTH:
            return HessianSystem(rows, ridge, free)
        if not ridge.any() and rows.width <= max(_MAX_WIDTH, _MAX_CELLS / rows.training):
            return FeatureSystem(rows, free)
    return KernelSystem(rows, ridge, free, once)
