"""Tell when two CVXPY problems differ only in the values of their parameters."""

from __future__ import annotations

import hashlib
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.utilities.canonical import Canonical
from scipy import sparse

from svmqp.core.program import Program


def structure(program: Program) -> tuple[bytes, list[cp.Parameter]]:
    """A digest of everything but the parameters' values, and the parameters in a fixed order.

    It reads the problem that was built, and not the formulation, so that a number which a builder
    writes in as a constant makes a new structure.
    """
    reader = _Reader()
    reader.read([program.problem.objective, dict(program.constraints)])
    return reader.digest.digest(), reader.parameters


class _Reader:
    """Walks CVXPY's expression trees, and feeds each node's type and contents to a hash."""

    def __init__(self) -> None:
        self.digest = hashlib.sha256()
        self.parameters: list[cp.Parameter] = []
        #: CVXPY's ids differ between problems, so leaves are numbered here as they are met.
        self._leaves: dict[int, int] = {}

    def read(self, node: Any) -> None:
        self._write(type(node))
        if isinstance(node, cp.Variable | cp.Parameter):
            self._leaf(node)
        elif isinstance(node, cp.Constant):
            self.read(node.value)
        elif isinstance(node, cp.Constraint):
            self.read([node.args, node.get_data()[:-1]])  # the last item is its id
        elif isinstance(node, Canonical):
            self.read([node.args, node.get_data()])
        elif isinstance(node, dict):
            self.read(list(node.items()))
        elif isinstance(node, list | tuple):
            self._write(len(node))
            for item in node:
                self.read(item)
        elif sparse.issparse(node):
            entries = node.tocoo()
            self.read([entries.shape, entries.coords, entries.data])
        elif isinstance(node, np.ndarray):
            self._write((node.shape, node.dtype))
            self.digest.update(node.tobytes())
        else:
            self._write(node)

    def _leaf(self, leaf: cp.Variable | cp.Parameter) -> None:
        """Write its number, and the first time also its name, shape and attributes."""
        if leaf.id in self._leaves:
            self._write(self._leaves[leaf.id])
            return
        self._leaves[leaf.id] = len(self._leaves)
        has_default_name = leaf.name() in {f"var{leaf.id}", f"param{leaf.id}"}
        self._write((None if has_default_name else leaf.name(), leaf.shape))
        self.read({name: value for name, value in leaf.attributes.items() if value is not False})
        if isinstance(leaf, cp.Parameter):
            self.parameters.append(leaf)

    def _write(self, value: object) -> None:
        self.digest.update(f"{value!r}\0".encode())
