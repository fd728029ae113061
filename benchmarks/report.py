"""Print the benchmark's results as Markdown tables, as they come."""

from __future__ import annotations

import math
import platform
import re
import statistics
from importlib import metadata
from pathlib import Path

from measure import Measurement
from threadpoolctl import threadpool_info


def say(line: str = "") -> None:
    print(line, flush=True)  # noqa: T201


def machine() -> None:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    say(f"CPU: {found[1] if found else platform.processor()}; Python {platform.python_version()}")
    kernels = {
        f"{pool['internal_api']} {pool['version']} ({pool.get('architecture', 'unknown')} kernel)"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    }
    say("BLAS: " + ", ".join(sorted(kernels)))
    names = {"numpy", "numba", "scikit-learn", "scikit-learn-intelex", "cvxpy", "piqp", "clarabel"}
    installed = {d.name: d.version for d in metadata.distributions() if d.name in names | {"ecos"}}
    say("Packages: " + ", ".join(f"{name} {installed[name]}" for name in sorted(installed)))


def heading(title: str) -> None:
    say(f"\n## {title}\n\n| Work | Contender | Seconds | Runs | Peak MB | Time ÷ ours | Gap |")
    say("|---|---|--:|--:|--:|--:|--:|")


def row(
    work: str, name: str, result: Measurement, ours: Measurement, gap: float = math.nan
) -> float:
    """Print one contender's line, and return its time over ours."""
    ratio = result.seconds / ours.seconds
    memory = "" if math.isnan(result.megabytes) else f"{result.megabytes:.0f}"
    cells = work, name, f"{result.seconds:.3g}", result.runs, memory, f"{ratio:.2f}"
    say(f"| {' | '.join(map(str, cells))} | {'' if math.isnan(gap) else f'{gap:.0e}'} |")
    return ratio


def mean(what: str, ratios: list[float]) -> None:
    if ratios:
        average = statistics.geometric_mean(ratios)
        say(f"\n{what} ÷ ours: geometric mean {average:.1f}, least {min(ratios):.2f}.")
