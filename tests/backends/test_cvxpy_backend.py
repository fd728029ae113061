"""What the CVXPY backends say at a limit, and that they leave the process as they found it."""

import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cvxpy as cp
import pytest
from conic_problems import CONIC_SOLVERS, QP_SOLVERS, solve
from sklearn import svm
from support import backend_params, blobs

import svmqp
from svmqp import formulations as fm
from svmqp.backends import CvxpyBackend
from svmqp.backends.cvxpy.backend import says_optimal
from svmqp.backends.native import Native
from svmqp.estimators import SVC

every_solver = pytest.mark.parametrize("backend", backend_params(*CONIC_SOLVERS, *QP_SOLVERS))


@every_solver
def test_solves_on_four_threads_change_no_process_wide_state(backend):
    def state():
        return sys.stdout, sys.stderr, list(warnings.filters)

    def own_status(raw):  # called on the solving thread, while the others solve
        seen.append(state())
        return solver.own_status(raw)

    def run(C):
        return svmqp.solve(fm.Classification(C), blobs(), backend=watched, tol=1e-6).status

    solver, seen = svmqp.backends.get(backend), []
    watched = replace(solver, own_status=own_status)
    run(1)  # a library may add a filter of its own when it is first imported
    seen.clear()
    before = state()
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(run, [0.5, 1, 2, 4] * 3)) == {"optimal"}
    assert all(each == before for each in [*seen, state()])


@pytest.mark.parametrize("backend", ["native", "libsvm"])
def test_a_fit_does_not_filter_warnings_while_it_solves(backend, monkeypatch):
    """A filter that is set and restored on several threads can stay for good."""

    def watched(function):
        def call(*arguments, **keywords):
            seen.append(list(warnings.filters))
            return function(*arguments, **keywords)

        return call

    data, seen = blobs(), []
    model = SVC(kernel="linear", backend=backend, tol=1e-4).fit(data.X, data.y)
    monkeypatch.setattr(svm.SVC, "fit", watched(svm.SVC.fit))
    monkeypatch.setattr(Native, "answers", watched(Native.answers))
    before = list(warnings.filters)
    model.fit(data.X, data.y)
    assert seen
    assert all(each == before for each in seen)


@every_solver
def test_a_solve_with_no_active_constraint_prints_nothing(backend, capfd):
    x = cp.Variable()
    solution = solve(lambda data: svmqp.Program(cp.Minimize(x**2 + x), x <= 5), backend)
    assert solution.status == "optimal"
    assert capfd.readouterr() == ("", "")


def test_a_power_that_takes_many_cones_gives_no_warning():
    assert svmqp.solve(fm.Classification(slack=1.37), blobs(), tol=1e-6).status == "optimal"


@every_solver
def test_every_stop_at_the_iteration_limit_is_a_limit(backend):
    solver, data = svmqp.backends.get(backend), blobs()
    name, options = solver.iterations[0], solver.options_for(1e-9)
    needed = svmqp.solve(fm.Classification(), data, backend=backend, options=options).iterations
    limits = {needed * tenths // 10 for tenths in range(3, 10)} | {needed - 1, needed - 2}
    stopped = []
    for limit in limits:
        limited = {**options, name: limit}
        solution = svmqp.solve(
            fm.Classification(), data, backend=backend, options=limited, tol=1e-14
        )
        if not says_optimal(solution.backend_status) and solution.status != "optimal":
            stopped.append(solution)
    assert {solution.status for solution in stopped} == {"limit"}
    if backend == "clarabel":
        assert "AlmostSolved" in {solution.backend_status for solution in stopped}


def test_a_missing_solver_is_named_by_its_package(monkeypatch):
    monkeypatch.setattr(CvxpyBackend, "installed", False)
    with pytest.raises(svmqp.InputError, match="pip install highspy"):
        svmqp.solve(fm.Classification(), blobs(), backend="highs")
    with pytest.raises(svmqp.InputError, match="pip install highspy"):
        svmqp.sweep(fm.Classification(), blobs(), backends="highs")
