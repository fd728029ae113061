"""svmqp beside its peers, in one process, with equal threads. See docs/speed.md."""

from __future__ import annotations

import argparse
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import peers
import report
import sets
from chunked import chunked
from measure import measure
from modelling import modelling
from multiclass import multiclass
from paths import paths
from peers import Job
from reading import reading
from search import search
from sklearn import svm
from small import small
from text import text
from threadpoolctl import threadpool_limits

import svmqp
from svmqp import formulations as fm

CVXPY = "PIQP", "CLARABEL", "ECOS"
#: Each set with its C, γ and ε.
RBF = (
    ("svmguide1", 2, 2, None),
    ("spambase", 10, 1 / 57, None),
    ("phoneme", 10, 1, None),
    ("magic04", 1, 0.1, None),
    ("magic04", 100, 0.1, None),
    ("a9a", 1, 0.05, None),
    ("pendigits", 10, 0.1, None),
    ("abalone", 10, 0.1, 0.5),
)


def race(job: Job, *names: str) -> dict[str, float]:
    """Each peer's time over ours."""
    title = job.name + (f", C {job.C:g}" if job.gamma else "")
    ours = measure(partial(peers.ours, job))
    report.row(title, "svmqp", ours, ours, ours.result.gap)
    ratios = {}
    for name, peer in peers.available(*names).items():
        theirs = measure(partial(peer, job))
        ratios[name] = report.row(title, name, theirs, ours, job.gap(theirs.result, ours.result))
    return ratios


def linear(folder: Path) -> None:
    report.heading("Linear, C = 1")
    names = "svmguide1", "spambase", "magic04", "a9a", "w8a"
    races = [race(Job(*sets.public(name, folder)), "LIBSVM", "LinearSVC", *CVXPY) for name in names]
    report.mean("The fastest CVXPY solver", [min(r[s] for s in CVXPY if s in r) for r in races])
    report.mean("LIBSVM", [ratios["LIBSVM"] for ratios in races])
    report.mean("LinearSVC", [ratios["LinearSVC"] for ratios in races])


def rbf(folder: Path) -> None:
    report.heading("RBF")
    jobs = [Job(*sets.public(name, folder), *settings) for name, *settings in RBF]
    jobs.append(Job("generated 5,000 × 800", *sets.generated(5_000, 800), gamma=1 / 800))
    races = [race(job, "LIBSVM", "intelex") for job in jobs]
    for peer in ("LIBSVM", "intelex"):
        report.mean(peer, [ratios[peer] for ratios in races if peer in ratios])


def nu(folder: Path) -> None:
    report.heading("The ν forms, with ν = 0.5")
    for name, gamma in (("phoneme", 1.0), ("magic04", 0.1), ("magic04", None)):
        job = Job(*sets.public(name, folder), gamma=gamma)
        forms = {fm.NuClassification(): svm.NuSVC, fm.NuRegression(): svm.NuSVR}
        for form, kind in (forms | {fm.OneClass(): svm.OneClassSVM} if gamma else forms).items():
            title = f"{job.name}, {'RBF' if gamma else 'linear'}, {type(form).__name__}"
            ours = measure(partial(peers.ours, job, form))
            report.row(title, "svmqp", ours, ours, ours.result.gap)
            kernel = {"gamma": gamma} if gamma else {"kernel": "linear"}
            peer = kind(nu=0.5, cache_size=2000, **kernel)
            report.row(title, "LIBSVM", measure(partial(peer.fit, job.X, job.y)), ours)


def cvxpy(folder: Path) -> None:
    report.heading("RBF against CVXPY")
    race(Job(*sets.public("svmguide1", folder), C=2, gamma=2), "PIQP", "CLARABEL")
    report.heading("A CVXPY backend, with no retry, against the same solver by hand")
    job = Job(*sets.public("magic04", folder))
    for solver, peer in peers.available(*CVXPY).items():
        ours = measure(partial(peers.ours, job, backend=solver, options={}))
        report.row(job.name, f"svmqp on {solver}", ours, ours, ours.result.gap)
        theirs = measure(partial(peer, job))
        report.row(job.name, solver, theirs, ours, job.gap(theirs.result, ours.result))


def epsilon(folder: Path) -> None:
    report.heading("The classifier and 20 values of ε")
    base, values = Job(*sets.public("svmguide1", folder)), np.linspace(0.99, 0.04, 20).tolist()
    for job in (base, replace(base, C=2, gamma=2)):
        title = f"{job.name}, {'RBF' if job.gamma else 'linear'}"
        ours = measure(partial(peers.our_sweep, job, values))
        report.row(title, "svmqp", ours, ours, ours.result.gap.max())
        if job.gamma:
            report.row(title, "SVR loop", measure(partial(peers.svr_loop, job, values)), ours)
            continue
        for solver in peers.available(*CVXPY):
            theirs = measure(partial(peers.cvxpy_loop, solver, job, values))
            report.row(title, f"{solver} loop", theirs, ours)


def large(folder: Path) -> None:
    report.heading("Large sets")
    job = Job("1,000,000 × 50, linear (400 MB)", *sets.generated(1_000_000, 50))
    ours = measure(partial(peers.ours, job))
    report.row(job.name, "svmqp", ours, ours, ours.result.gap)
    in_place = measure(
        lambda: svmqp.solve(job.formulation, svmqp.Dataset(job.X, job.y, copy=False))
    )
    report.row(job.name, "svmqp with copy=False", in_place, ours, in_place.result.gap)
    report.row(job.name, "one product XᵀX", measure(lambda: job.X.T @ job.X), ours)
    tenth = measure(partial(peers.ours, Job("", *sets.generated(100_000, 50))))
    report.row(job.name, "svmqp on 100,000 rows", tenth, ours, tenth.result.gap)
    race(Job(*sets.public("skin", folder), gamma=1))

    report.heading("Prediction")
    job = Job(*sets.public("phoneme", folder), C=10, gamma=1)
    ours = measure(partial(peers.ours(job).decision_function, job.X))
    report.row(job.name, "svmqp", ours, ours)
    theirs = measure(partial(peers.estimator(job).decision_function, job.X))
    report.row(job.name, "LIBSVM", theirs, ours)


def threads(folder: Path) -> None:
    report.heading("Two threads against one")
    for job in (
        Job(*sets.public("magic04", folder), gamma=0.1),
        Job(*sets.public("a9a", folder), gamma=0.05),
        Job(*sets.public("skin", folder), gamma=1),
        Job("generated 5,000 × 800", *sets.generated(5_000, 800), gamma=1 / 800),
        Job("1,000,000 × 50, linear", *sets.generated(1_000_000, 50)),
    ):
        with threadpool_limits(2):
            two = measure(partial(peers.ours, job))
        one = measure(partial(peers.ours, job))
        report.row(job.name, "two threads", two, two, two.result.gap)
        report.row(job.name, "one thread", one, two, one.result.gap)

    # What the machine allows: two equal pieces of work that share nothing.
    squares, talls = np.ones((2, 1_200, 1_200)), np.ones((2, 2_000_000, 50))
    for name, work, pieces in (
        ("bare matrix products", lambda A: np.dot(A, A), squares),
        ("bare passes over memory", lambda A: np.dot(A, A[0]), talls),
    ):
        with ThreadPoolExecutor(2) as pool:
            two = measure(partial(_on_each, pool.map, work, pieces))
        report.row(name, "two threads", two, two)
        report.row(name, "one thread", measure(partial(_on_each, map, work, pieces)), two)


def _on_each(mapper: Callable[..., Any], work: Callable[..., Any], pieces: Any) -> list[Any]:
    return list(mapper(work, pieces))


PARTS: dict[str, Callable[[Path], None]] = {
    part.__name__: part
    for part in (
        linear,
        rbf,
        text,
        nu,
        cvxpy,
        modelling,
        epsilon,
        paths,
        multiclass,
        small,
        search,
        reading,
        large,
        threads,
        chunked,
    )
}


def warm_up() -> None:
    """Import and compile everything on small problems, so that no first run pays for it."""
    for density in (None, 0.1):
        for gamma in (None, 0.1):
            job = Job(
                "", *sets.generated(1_200 if gamma is None else 200, 30, density), gamma=gamma
            )
            svmqp.solve(job.formulation, job.data())
            for peer in peers.available("LIBSVM", "intelex", *CVXPY).values():
                peer(job)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared" / "data")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    warnings.simplefilter("ignore")  # a peer that has not converged shows it in its gap
    warm_up()
    report.machine()
    with threadpool_limits(1):
        for name in arguments.parts or PARTS:
            PARTS[name](arguments.data)


if __name__ == "__main__":
    main()
