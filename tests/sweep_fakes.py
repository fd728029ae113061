"""Backends and formulations that misbehave on cue, in a module that solver processes can import."""

import os
import re
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Answer, Backend
from svmqp.core import atomic

HANGS, CRASHES, RAISES = 13.0, 17.0, 19.0
TIMES = ["build_time", "solve_time"]


def blobs(kernel=None, rows=20):
    y = np.resize([1.0, -1.0], rows)
    X = np.random.RandomState(0).standard_normal((rows, 2)).round(2) + y[:, None] / 2
    return svmqp.Dataset(X, y, kernel)


def values(frame):
    return frame.drop(columns=TIMES)


def solver_processes():
    """The living solver processes below this process."""
    found = []
    for child in psutil.Process().children(recursive=True):
        try:
            if "svmqp.sweeps.process_main" in " ".join(child.cmdline()):
                found.append(child)
        except psutil.Error:
            continue
    return found


def ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def waiting_solver(folder):
    """The process in which a `Gated` backend has reached its gate."""
    wait_until((folder / "waiting").exists)
    return psutil.Process(int((folder / "waiting").read_text()))


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


class Treacherous(Backend):
    """Solves the two-point problem, except at three costs. It has no time limit of its own."""

    def answers(self, task):
        C = task.formulation.C
        if C == HANGS:
            re.fullmatch("(a+)+b", "a" * 100)  # spins inside C code, holding the GIL
        if C == CRASHES:
            os.write(1, b"noise on the reply channel\nlast words\n")
            os.kill(os.getpid(), 9)
        if C == RAISES:
            raise ZeroDivisionError("on purpose")
        yield Answer(dual_coef=np.array([-0.5, 0.5]))


TWO_POINTS = svmqp.Dataset([-1, 1], [-1, 1])


class CountsThreads(Backend):
    def answers(self, task):
        from threadpoolctl import threadpool_info

        yield Answer(status=str(max(pool["num_threads"] for pool in threadpool_info())))


@dataclass(frozen=True)
class Gated(Backend):
    """Logs each solve, and at the cost HANGS waits for a file called `open` in its folder."""

    folder: str

    def answers(self, task):
        with (Path(self.folder) / "solves").open("a") as log:
            log.write(f"{task.formulation.C:g}\n")
        if task.formulation.C == HANGS:
            atomic.write_text(Path(self.folder) / "waiting", str(os.getpid()))
            wait_until((Path(self.folder) / "open").exists)
        yield Answer(dual_coef=np.array([-0.5, 0.5]))


class KillsItsWorker(Treacherous):
    """At the cost CRASHES it ends the Dask worker that started it, as a lack of memory would."""

    warm_starts = True

    def answers(self, task):
        if task.formulation.C == CRASHES:
            psutil.Process().parent().kill()
        yield from super().answers(task)


@dataclass(frozen=True)
class Tracked(fm.Classification):
    """Logs each process that unpickles it."""

    log: str = ""

    def __setstate__(self, state):
        vars(self).update(state)
        with Path(self.log).open("a") as log:
            log.write(f"{os.getpid()}\n")


@dataclass(frozen=True)
class Hinge(svmqp.Formulation):
    """(C) with no band, and its cost written in as a constant."""

    C: float

    def build(self, data):
        import cvxpy as cp

        w, b = cp.Variable(data.features.shape[1], name="w"), cp.Variable(name="b")
        loss = cp.sum(cp.pos(1 - cp.multiply(data.signs, data.features @ w + b)))
        return svmqp.Program(cp.Minimize(cp.sum_squares(w) / 2 + self.cost() * loss))

    def cost(self):
        return self.C


class DppHinge(Hinge):
    def cost(self):
        import cvxpy as cp

        return cp.Parameter(value=self.C, nonneg=True)


class NotDppHinge(Hinge):
    def cost(self):
        import cvxpy as cp

        return cp.Parameter(value=self.C / 2, nonneg=True) * cp.Parameter(value=2, nonneg=True)
