"""Write an ONNX graph as arithmetic, so that a converter reads like its formula."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper


@dataclass(frozen=True)
class Tensor:
    """A named value in skl2onnx's graph. An operation on it adds a node, and gives the result.

    The other operands may be numbers or NumPy arrays, which become constants.
    """

    name: str
    scope: Any
    container: Any

    def apply(self, operation: str, *others: Any, **attributes: Any) -> Tensor:
        """The result of one of ONNX's operators, whose first input this is."""
        result = self._new(operation)
        inputs = [self.name, *(self.constant(other).name for other in others)]
        self._add_node(operation, inputs, result.name, attributes)
        return result

    def constant(self, value: Any) -> Tensor:
        """The value, as a tensor in the same graph."""
        if isinstance(value, Tensor):
            return value
        array, result = np.asarray(value), self._new("constant")
        if array.dtype.kind in "OU":
            kind, entries = TensorProto.STRING, [str(text).encode() for text in array.flat]
            self.container.add_initializer(result.name, kind, array.shape, entries)
        else:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            self.container.add_initializer(result.name, kind, array.shape, array.ravel())
        return result

    def cast(self, kind: int) -> Tensor:
        return self.apply("Cast", to=kind)

    def take(self, positions: Any, axis: int) -> Tensor:
        return self.apply("Gather", np.asarray(positions, dtype=np.int64), axis=axis)

    def row_sums(self, width: int) -> Tensor:
        """As a column. ONNX's own sum takes its axes differently from one version to the next."""
        return self @ np.ones((width, 1))

    def write_to(self, output: Any, operation: str = "Identity", **attributes: Any) -> None:
        """Make this, or the result of an operation on it, one of the estimator's outputs."""
        self._add_node(operation, [self.name], output.full_name, attributes)

    def __add__(self, other: Any) -> Tensor:
        return self.apply("Add", other)

    def __sub__(self, other: Any) -> Tensor:
        return self.apply("Sub", other)

    def __mul__(self, other: Any) -> Tensor:
        return self.apply("Mul", other)

    def __truediv__(self, other: Any) -> Tensor:
        return self.apply("Div", other)

    def __matmul__(self, other: Any) -> Tensor:
        return self.apply("MatMul", other)

    def _new(self, stem: str) -> Tensor:
        return Tensor(self.scope.get_unique_variable_name(stem), self.scope, self.container)

    def _add_node(
        self, operation: str, inputs: list[str], output: str, attributes: dict[str, Any]
    ) -> None:
        name = self.scope.get_unique_operator_name(operation)
        self.container.add_node(operation, inputs, [output], name=name, **attributes)
