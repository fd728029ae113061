"""Support vector machines as convex programs, with every answer checked."""

# The names are listed in _public.py, and loaded on first use. Python runs this file before
# __main__.py, which could not otherwise catch a Ctrl-C during the import of NumPy and SciPy.

import importlib.util as _util
import typing as _typing
from importlib import import_module as _import_module

if _typing.TYPE_CHECKING:
    from svmqp._public import *  # noqa: F403
    from svmqp._public import __version__ as __version__


def __getattr__(name: str) -> _typing.Any:
    if name.isidentifier() and not name.startswith("_") and _util.find_spec(f"svmqp.{name}"):
        return _import_module(f"svmqp.{name}")
    public = _import_module("svmqp._public")
    if name in {*public.__all__, "__all__", "__version__"}:
        globals()[name] = getattr(public, name)  # so that the next use does not come here
        return globals()[name]
    raise AttributeError(f"module 'svmqp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *_import_module("svmqp._public").__all__})
