"""Write a file whole or not at all."""

from __future__ import annotations

import contextlib
import os
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path

from svmqp.core.errors import InputError


def write_text(path: str | os.PathLike[str], text: str) -> None:
    """Write UTF-8 text, as `write_bytes` does."""
    write_bytes(path, text.encode(errors="backslashreplace"))  # file names may hold lone surrogates


def write_bytes(path: str | os.PathLike[str], content: bytes) -> None:
    """Write a file, so that an interruption leaves what was there before.

    Raises
    ------
    InputError
        If the path cannot be written.
    """
    with _draft(path) as (draft, target):
        draft.write_bytes(content)
        if draft != target:
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)


def require_writable(path: str | os.PathLike[str]) -> None:
    """Raise now what `write_bytes` would raise after a long computation. Leaves nothing behind."""
    with _draft(path) as (draft, target):
        if draft != target:
            draft.touch()


@contextlib.contextmanager
def _draft(path: str | os.PathLike[str]) -> Iterator[tuple[Path, Path]]:
    """Where to write first, and the file that this then replaces."""
    try:
        target = Path(path)
        if target.is_dir() or os.fspath(path).endswith(os.sep):
            raise IsADirectoryError(0, "it is a folder")
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(0, "it is read-only")
        if target.exists() and not target.is_file():
            yield target, target  # a device or a pipe must be written to, not replaced
            return
        target = Path(os.path.realpath(target))
        draft = target.with_name(f".svmqp-{uuid.uuid4().hex}.tmp")
        try:
            yield draft, target
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
    except OSError as error:
        why = "its folder does not exist" if isinstance(error, FileNotFoundError) else None
        why = why or (error.strerror or str(error)).lower()
        raise InputError(f"cannot write {os.fspath(path)!r}: {why}; give another path.") from None
