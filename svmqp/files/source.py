"""From a path to its bytes, decompressed and within the limits."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

from svmqp.core import limits
from svmqp.core.errors import InputError

WORKBOOK, PARQUET = b"PK\x03\x04", b"PAR1\x15"

_PIECE = 2**20
_COMPRESSED: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}


def read_bytes(path: str) -> bytes:
    """The content of a file, or of standard input for ``-``."""
    data = _read(path)
    for kind, (signature, opener) in _COMPRESSED.items():
        if re.match(signature, data):
            try:
                return _decompressed(data, opener)
            except (EOFError, OSError, lzma.LZMAError, zlib.error):
                raise InputError(
                    f"the {kind} data is cut short or damaged; copy or download the file again"
                ) from None
    return data


def require_size(size: int, packed: int | None = None, remedy: str = "decompress it first") -> None:
    """Refuse content of this many bytes, which took `packed` bytes if it was compressed."""
    if size > limits.MAX_BYTES:
        raise InputError(
            f"there are more than {limits.MAX_BYTES:,} bytes of data; "
            "use fewer rows, or pass arrays to svmqp.Dataset"
        )
    if packed is not None and size > max(limits.FREE_BYTES, limits.MAX_EXPANSION * packed):
        raise InputError(
            f"its {packed:,} bytes expand to more than {limits.MAX_EXPANSION} times as many; "
            f"if that is as it should be, {remedy}"
        )


def _read(path: str) -> bytes:
    try:
        if path == "-":
            if not hasattr(sys.stdin, "buffer"):
                raise InputError("it is closed; pipe a file in, or name one")
            return _joined(_pieces(sys.stdin.buffer))
        if Path(path).is_dir():
            raise InputError("this is a folder; name a data file inside it")
        require_size(Path(path).stat().st_size)
        with Path(path).open("rb") as stream:
            return _joined(_pieces(stream))
    except InputError:
        raise
    except (FileNotFoundError, ValueError):  # the latter for a null character in the path
        raise InputError("no such file; check the path") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot be read ({reason}); check the path and permissions") from None


def _decompressed(data: bytes, opener: Callable[[IO[bytes]], Any]) -> bytes:
    with opener(io.BytesIO(data)) as stream:
        pieces, kept = _pieces(stream, len(data)), io.BytesIO()
        for piece in pieces:
            kept.write(piece)
            if kept.tell() > limits.FREE_BYTES // 2:
                break
        else:
            return kept.getvalue()
        # Much more may follow. Measure it all before any more is held in memory.
        kept.close()
        sum(map(len, pieces))
        stream.seek(0)
        return _joined(_pieces(stream))


def _pieces(stream: IO[bytes], packed: int | None = None) -> Iterator[bytes]:
    size = line = 0
    is_text = True
    while piece := stream.read(_PIECE):
        if not size:
            packed_signatures = (signature for signature, _ in _COMPRESSED.values())
            is_text = not re.match(b"|".join((WORKBOOK, PARQUET, *packed_signatures)), piece)
        size += len(piece)
        require_size(size, packed)
        ends = [at for at in (piece.find(b"\n"), piece.find(b"\r")) if at >= 0]
        if is_text and line + min(ends, default=len(piece)) > limits.MAX_LINE_BYTES:
            raise InputError(
                f"a line is longer than {limits.MAX_LINE_BYTES:,} bytes; put each row on a line "
                "of its own, or pass arrays to svmqp.Dataset"
            )
        last = max(piece.rfind(b"\n"), piece.rfind(b"\r"))
        line = len(piece) - last - 1 + (0 if ends else line)
        yield piece


def _joined(pieces: Iterator[bytes]) -> bytes:
    # Unlike bytes.join, this never holds the content twice.
    whole = io.BytesIO()
    whole.writelines(pieces)
    return whole.getvalue()
