"""Arrays as JSON values: little-endian bytes, compressed by zlib, in Base64.

An array is an object with the keys `type` ("float64" or "int64"), `shape` and `data`, which holds
its entries row by row. If it also has the array `places`, then `data` holds only the entries at
those flat positions, and the others are 0. A sparse matrix has the type "csr", a `shape`, and the
arrays `starts`, `columns` and `values`.
"""

from __future__ import annotations

import base64
import math
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svmqp.linalg.arrays import Matrix, frozen

_TYPES = {"float64": "<f8", "int64": "<i8"}
#: With fewer than one non-zero in this many, as in the w of very wide data, zeros are left out.
_SPARSE_RATIO = 64


class Damaged(Exception):
    """A stored value is not what the format says. The message names it."""


def require(holds: object, fault: str) -> None:
    if not holds:
        raise Damaged(fault)


def pack(array: Matrix) -> dict[str, Any]:
    shape = [*map(int, array.shape)]
    if sparse.issparse(array):
        rows = sparse.csr_array(array).sorted_indices()
        parts = {"starts": rows.indptr, "columns": rows.indices, "values": rows.data}
        return {"type": "csr", "shape": shape} | {name: pack(part) for name, part in parts.items()}
    kind = "float64" if array.dtype.kind == "f" else "int64"
    stored: dict[str, Any] = {"type": kind, "shape": shape}
    if _SPARSE_RATIO * (np.count_nonzero(array) + 1) <= array.size:
        places = np.flatnonzero(array)
        stored["places"] = pack(places)
        array = array.flat[places]
    content = zlib.compress(array.astype(_TYPES[kind], copy=False).tobytes())
    return stored | {"data": base64.b64encode(content).decode()}


def entries(stored: object) -> int:
    """How many numbers `unpack` would make room for, at most. It allocates nothing."""
    if not isinstance(stored, dict):
        return 0
    parts: list[Any] = [stored]
    if stored.get("type") == "csr":
        parts = [stored.get(name) for name in ("starts", "columns", "values")]
    return sum(math.prod(_shape(part) or [0]) for part in parts)


def unpack(name: str, stored: Any, kind: str, shape: tuple[int | None, ...]) -> NDArray[Any]:
    """A read-only, finite array. None in `shape` stands for any length."""
    found = _fitting_shape(name, stored, kind, shape)
    size = math.prod(found)
    if "places" not in stored:
        return _decompressed(name, stored, size).reshape(found)
    (count,) = _fitting_shape(f"{name}.places", stored["places"], "int64", (None,))
    require(count <= size, f"{name}.places are too many")
    places = _decompressed(f"{name}.places", stored["places"], count)
    require(((places >= 0) & (places < size)).all(), f"{name}.places are out of range")
    array = np.zeros(found, kind)
    array.flat[places] = _decompressed(name, stored, count)
    return frozen(array)


def unpack_matrix(name: str, stored: Any, shape: tuple[int, int]) -> Matrix:
    """Dense or sparse, as it was packed."""
    if not isinstance(stored, dict) or stored.get("type") != "csr":
        return unpack(name, stored, "float64", shape)
    _fitting_shape(name, stored, "csr", shape)
    starts = unpack(f"{name}.starts", stored.get("starts"), "int64", (shape[0] + 1,))
    columns = unpack(f"{name}.columns", stored.get("columns"), "int64", (int(starts[-1]),))
    values = unpack(f"{name}.values", stored.get("values"), "float64", columns.shape)
    # SciPy's compiled code trusts these, so they are checked before it sees them.
    require(starts[0] == 0 and (starts[:-1] <= starts[1:]).all(), f"{name}.starts are out of order")
    require(((columns >= 0) & (columns < shape[1])).all(), f"{name}.columns are out of range")
    parts = values.copy(), columns.astype(np.int32), starts.astype(np.int32)
    matrix = sparse.csr_array(parts, shape=shape)
    require(matrix.has_canonical_format, f"{name}.columns are out of order")
    return matrix


def _shape(stored: object) -> list[int] | None:
    shape = stored.get("shape") if isinstance(stored, dict) else None
    if not isinstance(shape, list) or len(shape) not in (1, 2):
        return None
    return shape if all(type(n) is int and 0 <= n < 2**53 for n in shape) else None


def _fitting_shape(name: str, stored: Any, kind: str, wanted: tuple[int | None, ...]) -> list[int]:
    shape = _shape(stored)
    if shape is None or stored.get("type") != kind:
        raise Damaged(f"{name} is not an array of {kind}")
    fits = all(n in (None, found) for n, found in zip(wanted, shape, strict=False))
    require(fits and len(shape) == len(wanted), f"{name} has the wrong shape, {shape}")
    return shape


def _decompressed(name: str, stored: dict[str, Any], count: int) -> NDArray[Any]:
    """Exactly `count` numbers. Data that would expand to more is not expanded."""
    decompressor, kind = zlib.decompressobj(), stored["type"]
    try:
        content = decompressor.decompress(
            base64.b64decode(stored["data"], validate=True), 8 * count + 1
        )
    except (KeyError, TypeError, ValueError, zlib.error):
        raise Damaged(f"{name} cannot be decoded") from None
    require(decompressor.eof and len(content) == 8 * count, f"{name} does not fill its shape")
    values = np.frombuffer(content, _TYPES[kind]).astype(kind, copy=False)
    require(np.isfinite(values).all(), f"{name} is not finite")
    return values
