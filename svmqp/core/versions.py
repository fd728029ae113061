"""The versions that a result can depend on."""

from __future__ import annotations

import contextlib
import platform
from importlib import metadata

_PACKAGES = "svmqp numpy scipy numba cvxpy osqp ecos clarabel scs highspy piqp scikit-learn"


def versions() -> dict[str, str]:
    """Python, and whichever of the numerical packages are installed."""
    found = {"python": platform.python_version()}
    for name in _PACKAGES.split():
        with contextlib.suppress(metadata.PackageNotFoundError):
            found[name] = metadata.version(name)
    return found
