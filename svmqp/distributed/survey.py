"""The first pass: the weight of each label, and where the rows lie."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from svmqp.core.errors import InputError
from svmqp.distributed.chunks import Chunk, Chunks
from svmqp.linalg.arrays import Floats, Indices

#: Gives the distinct labels in y, and each row's place among them.
Encoder: TypeAlias = Callable[[NDArray[Any]], tuple[NDArray[Any], Indices]]


class Moments(NamedTuple):
    """Some points' total weight, their mean, and their mean squared distance from it."""

    weight: float
    centre: Floats
    spread: float


class Survey(NamedTuple):
    labels: NDArray[Any]
    #: The weight of each label's rows.
    totals: Floats
    rows: Moments


def survey(chunks: Chunks, encode: Encoder) -> Survey:
    found: Survey | None = chunks.reduce(partial(_of_chunk, encode), partial(_combined, encode))
    if found is None or not found.totals.any():
        raise InputError("every sample_weight is zero; give some rows a positive weight.")
    return found


def moments(points: Floats, weight: Floats, own_spreads: Floats | float = 0.0) -> Moments:
    total = float(weight.sum())
    share = weight / (total or 1.0)
    centre = share @ points
    spread = share @ (np.square(points - centre).sum(axis=1) + own_spreads)
    return Moments(total, centre, float(spread))


def pooled(parts: Sequence[Moments]) -> Moments:
    weights, centres, spreads = map(np.array, zip(*parts, strict=True))
    return moments(centres, weights, spreads)


def _of_chunk(encode: Encoder, chunk: Chunk) -> Survey | None:
    if not len(chunk.y):
        return None
    labels, codes = encode(chunk.y)
    totals = np.bincount(codes, chunk.weight).astype(float)
    return Survey(labels, totals, moments(chunk.X, chunk.weight))


def _combined(encode: Encoder, surveys: Sequence[Survey | None]) -> Survey | None:
    parts = [part for part in surveys if part is not None]
    if not parts:
        return None
    labels, totals, rows = zip(*parts, strict=True)
    distinct, codes = encode(np.concatenate(labels))
    return Survey(distinct, np.bincount(codes, np.concatenate(totals)).astype(float), pooled(rows))
