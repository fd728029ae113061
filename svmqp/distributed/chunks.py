"""X, y and the weights as aligned Dask chunks, and a pass over them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from dask import array as da
from dask.base import compute, is_dask_collection
from dask.delayed import Delayed, delayed
from numpy.typing import NDArray

from svmqp.core import validation
from svmqp.core.errors import InputError
from svmqp.linalg.arrays import Floats, dense

#: Results are combined on the workers, this many at a time.
_FAN_IN = 8

_Result = TypeVar("_Result")


class Chunk(NamedTuple):
    """Some rows, on a worker. There may be none."""

    number: int
    X: Floats
    y: NDArray[Any]
    weight: Floats


class Chunks:
    """A recipe for each chunk. Workers keep nothing between passes, so any of them may be lost.

    y and `sample_weight` may be chunked in any way, or be in memory, or be one number. With
    `constant`, X gains a column of that value.
    """

    def __init__(self, X: Any, y: Any, sample_weight: Any, constant: float | None = None) -> None:
        if X.ndim != 2:
            raise InputError(f"X has shape {X.shape}; give one row for each point.")
        blocks, lengths = _blocks(X)
        self.shape = sum(lengths), _width(X)
        if 0 in self.shape:
            raise InputError(f"X has shape {self.shape}; give at least one row and one feature.")
        labels = _aligned("y", y, lengths)
        weights = _aligned("sample_weight", sample_weight, lengths)
        self._parts = list(zip(blocks, labels, weights, strict=True))
        self._constant, self.passes = constant, 0

    def reduce(
        self, function: Callable[[Chunk], _Result], combine: Callable[[Sequence[_Result]], _Result]
    ) -> _Result:
        """One pass: apply `function` to each chunk, and `combine` the results in a fixed order."""
        # Dask would otherwise search the function's arguments for collections, once for each chunk.
        shared = delayed(function, traverse=False)
        results = [
            delayed(_apply)(shared, number, *part, self._constant)
            for number, part in enumerate(self._parts)
        ]
        while len(results) > 1:
            starts = range(0, len(results), _FAN_IN)
            results = [delayed(combine)(results[start : start + _FAN_IN]) for start in starts]
        self.passes += 1
        result: _Result = results[0].compute()
        return result


def map_rows(function: Callable[[Any], NDArray[Any]], X: Any, example: NDArray[Any]) -> Any:
    """A lazy Dask array of `function` on each chunk of X. `example` is its result for one row."""
    blocks = _row_blocks(X)
    lengths = X.chunks[0] if isinstance(X, da.Array) else [np.nan] * len(blocks)
    shared, empty = delayed(function, traverse=False), example[:0]
    parts = [
        da.from_delayed(
            delayed(_unless_empty)(shared, block, empty), (length, *empty.shape[1:]), meta=empty
        )
        for block, length in zip(blocks, lengths, strict=True)
    ]
    return da.concatenate(parts)


def _unless_empty(function: Callable[[Any], Any], block: Any, empty: NDArray[Any]) -> Any:
    return function(block) if block.shape[0] else empty


def _apply(
    function: Callable[[Chunk], _Result],
    number: int,
    X: Any,
    y: Any,
    weight: Any,
    constant: float | None,
) -> _Result:
    rows = X.shape[0]
    try:
        points = dense(validation.matrix("X", X)) if rows else np.zeros(X.shape)
        if constant is not None:
            points = np.column_stack([points, np.full(rows, constant)])
        weight = validation.matrix("sample_weight", _column("sample_weight", weight, rows))[:, 0]
        if (weight < 0).any():
            raise InputError(f"a sample_weight is {weight.min():g}; give weights of 0 or more.")
        return function(Chunk(number, points, _column("y", y, rows), weight))
    except InputError as error:
        raise InputError(f"in chunk {number}, {error}") from None


def _column(name: str, values: Any, rows: int) -> NDArray[Any]:
    """One value for each row, from a single value or from the pieces that `_aligned` lists."""
    if not isinstance(values, list):
        return np.full(rows, values)
    pieces = [np.asarray(block)[start:stop] for block, start, stop in values]
    column = np.concatenate(pieces) if pieces else np.zeros(0)
    if column.shape not in ((rows,), (rows, 1)):
        raise InputError(f"{name} has shape {column.shape}; give one value for each row.")
    return column.ravel()


def _aligned(name: str, values: Any, lengths: Sequence[int]) -> list[Any]:
    """For each chunk of X, the (block, start, stop) of the pieces of `values` that go with it."""
    if np.isscalar(values):
        return [values] * len(lengths)
    if is_dask_collection(values):
        blocks, sizes = _blocks(values)
    else:
        split = np.split(np.atleast_1d(values), np.cumsum(lengths)[:-1])
        blocks, sizes = [delayed(block) for block in split], [len(block) for block in split]
    if sum(sizes) != sum(lengths):
        raise InputError(
            f"{name} has {sum(sizes):,} values but X has {sum(lengths):,} rows; give one for each."
        )
    edges, wanted = np.cumsum([0, *sizes]), np.cumsum([0, *lengths])
    aligned = []
    for first, last in pairwise(wanted):
        starts = np.maximum(first, edges[:-1]) - edges[:-1]
        stops = np.minimum(last, edges[1:]) - edges[:-1]
        overlapping = np.flatnonzero(starts < stops)
        aligned.append([(blocks[i], int(starts[i]), int(stops[i])) for i in overlapping])
    return aligned


def _blocks(collection: Any) -> tuple[list[Delayed], list[int]]:
    """The blocks of whole rows, and their lengths. Unknown lengths take a pass to count."""
    blocks = _row_blocks(collection)
    if isinstance(collection, da.Array) and not np.isnan(collection.shape[0]):
        return blocks, list(collection.chunks[0])
    return blocks, list(compute(*(block.shape[0] for block in blocks)))


def _row_blocks(collection: Any) -> list[Delayed]:
    if not isinstance(collection, da.Array):
        return list(collection.to_delayed())
    if collection.ndim == 2:
        collection = collection.rechunk({1: -1})
    return list(collection.to_delayed().ravel())


def _width(X: Any) -> int:
    if np.isnan(X.shape[1]):
        raise InputError("X has an unknown number of columns; call X.compute_chunk_sizes() first.")
    return int(X.shape[1])
