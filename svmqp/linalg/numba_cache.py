"""A cache of compiled code that never fails a call.

Numba raises if its cache on disk has no writable folder, is damaged, or cannot take a new file.
The cache only saves time, so here each of these means compiling again. Numba has no option for
that: this file extends its cache classes, and tests/linalg/test_jit.py holds what it assumes.
"""

# mypy: allow-untyped-calls

from __future__ import annotations

import contextlib
import pickle
import zlib
from typing import Any

from numba.core import caching, serialize


class _ChecksummedCode(caching.CompileResultCacheImpl):
    """Stores a checksum with the machine code. Damaged code would crash the process."""

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        content = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(content), content

    def rebuild(self, target_context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, content = stored
        if zlib.crc32(content) != checksum:
            raise ValueError("the cached code is damaged")
        return super().rebuild(target_context, pickle.loads(content))


class OptionalCache(caching.FunctionCache):
    """Treats what it cannot read as missing, and skips what it cannot write."""

    _impl_class = _ChecksummedCode

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise almost anything
            with contextlib.suppress(OSError):
                self.flush()  # an empty index, so that the new code can be saved
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # saving reads the index too, which may be damaged
            super().save_overload(sig, data)
