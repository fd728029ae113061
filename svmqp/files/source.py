"""From a path to its bytes, and from bytes to text, within the limits on size."""

from __future__ import annotations

import bz2
import gzip
import io
import lzma
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import chardet

from svmqp.core import limits
from svmqp.core.errors import InputError

_PIECE = 2**20
_COMPRESSED: dict[str, tuple[bytes, Callable[[IO[bytes]], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bz2": (rb"BZh[1-9](1AY&SY|\x17rE8P)", bz2.open),
    "xz": (rb"\xfd7zXZ\x00", lzma.open),
}
_UNSUPPORTED = {
    "an old or password-protected Excel workbook": rb"\xd0\xcf\x11\xe0",
    "a NumPy array": rb"\x93NUMPY",
    "a Zstandard archive": rb"\x28\xb5\x2f\xfd",
    "a tar archive": rb"(?s).{257}ustar[\x00 ]",
    "a web page or XML": rb"(?i)\s*<(!doctype|html|\?xml)",
    "JSON": rb'\s*(\[\s*[\[{]|\{\s*")',
    "ARFF": rb"(?i)(\s*%.*\n)*\s*@relation\s",
}
# A table has too few letters to tell code pages apart: each one that is added here is sometimes
# chosen for a cp1252 table, and garbles it.
_ENCODINGS = [
    *["ascii", "cp1252", "utf-8", "utf-8-sig"],
    *["utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"],
]
# The only accent may be on the last line. With a smaller `max_bytes`, chardet copies the file.
_detect = partial(
    chardet.detect, max_bytes=sys.maxsize, include_encodings=_ENCODINGS, compat_names=False
)
_SAVE_AS_TEXT = "save the data as CSV or LIBSVM text in UTF-8"


def read_bytes(path: str) -> bytes:
    """The content of a file, or of standard input for ``-``, decompressed."""
    data = _read_path(path)
    for kind, (signature, opener) in _COMPRESSED.items():
        if re.match(signature, data):
            try:
                return _decompressed(opener(io.BytesIO(data)), len(data))
            except (EOFError, OSError, lzma.LZMAError, zlib.error):
                raise InputError(
                    f"the {kind} data is cut short or damaged; copy or download the file again"
                ) from None
    return data


def as_utf8(data: bytes, encoding: str | None, notice: Callable[[str], None]) -> bytes:
    """The text in UTF-8, with a plain newline at the end of every line."""
    _require_text(data)
    data = _transcoded(data.removesuffix(b"\x1a"), encoding, notice)  # DOS ends it with Ctrl-Z.
    if b"\r" in data:
        # Python's csv module, used without newline="", ends lines with the first of these.
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in data or b"\x1b" in data:
        raise _binary_data(data)
    if data.endswith(b"\n\n") or not data.endswith(b"\n"):
        data = data.rstrip(b"\n") + b"\n"
    return data


def _transcoded(data: bytes, given: str | None, notice: Callable[[str], None]) -> bytes:
    """To UTF-8, from the given encoding or the one that chardet names."""
    encoding = given or _detect(data)["encoding"]
    if encoding is None:
        raise _binary_data(data)
    if encoding == "ascii" and not given:  # It is UTF-8 already, and to copy a large file is slow.
        return data
    if encoding == "cp1252" and not given:
        notice("the text is not UTF-8 and was read as cp1252; `encoding=...` names another")
    try:
        # Words in another code page may have bytes that cp1252 lacks. Its numbers never do.
        text = data.decode(encoding, "strict" if given else "backslashreplace")
        # Joined files have byte-order marks in the middle, and web pages have spaces of no width.
        return text.replace("\ufeff", "").replace("\u200b", "").replace("\f", "").encode()
    except UnicodeError as error:
        raise InputError(
            f"byte {getattr(error, 'start', 0) + 1:,} is not {encoding} text; "
            f"give the right `encoding=...`, or {_SAVE_AS_TEXT}"
        ) from None


def require_size(size: int, packed: int | None = None, remedy: str = "decompress it first") -> None:
    """Refuse too many bytes of content. `packed` is their size when compressed, if they were."""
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


def _read_path(path: str) -> bytes:
    try:
        if path == "-":
            if not hasattr(sys.stdin, "buffer"):
                raise InputError("it is closed; pipe a file in, or name one")
            return b"".join(_pieces(sys.stdin.buffer))
        if Path(path).is_dir():
            raise InputError("this is a folder; name a data file inside it")
        if Path(path).is_file():
            require_size(Path(path).stat().st_size)
            return Path(path).read_bytes()
        with Path(path).open("rb") as pipe:
            return b"".join(_pieces(pipe))
    except InputError:
        raise
    except (FileNotFoundError, ValueError):  # the latter for a null character in the path
        raise InputError("no such file; check the path") from None
    except OSError as error:
        reason = error.strerror or error
        raise InputError(f"cannot be read ({reason}); check the path and permissions") from None


def _pieces(stream: IO[bytes], packed: int | None = None) -> Iterator[bytes]:
    """The content a piece at a time, because a pipe or a compressed file may never end."""
    size = 0
    while piece := stream.read(_PIECE):
        size += len(piece)
        require_size(size, packed)
        yield piece


def _decompressed(stream: IO[bytes], packed: int) -> bytes:
    data = stream.read(limits.FREE_BYTES // 2)
    if not stream.read(1):
        return data
    # There is much more. Measure it all before any more is held in memory.
    stream.seek(0)
    size = sum(map(len, _pieces(stream, packed)))
    stream.seek(0)
    return stream.read(size)


def _require_text(data: bytes) -> None:
    """Refuse a format that is known not to be read, and a line that is too long."""
    for kind, signature in _UNSUPPORTED.items():
        if re.compile(signature).match(data, endpos=_PIECE):
            raise InputError(f"this is {kind}; {_SAVE_AS_TEXT}")
    start, limit = 0, limits.MAX_LINE_BYTES
    while len(data) - start > limit:
        start = max(data.rfind(end, start, start + limit + 1) for end in (b"\n", b"\r")) + 1
        if start == 0:
            raise InputError(
                f"a line is longer than {limit:,} bytes; put each row on a line of its own, "
                "or pass arrays to svmqp.Dataset"
            )


def _binary_data(data: bytes) -> InputError:
    control = re.search(rb"[\x00-\x08\x0e-\x1f]", data)
    line = data.count(b"\n", 0, control.start() if control else 0) + 1
    return InputError(f"line {line} holds binary data; {_SAVE_AS_TEXT}")
