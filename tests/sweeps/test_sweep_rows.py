"""What a sweep returns, and what it shares between solves. These run in the test's own process."""

import itertools
import math
from dataclasses import replace
from functools import partial

import pandas as pd
import pytest
from cvxpy.reductions.solvers.solving_chain import SolvingChain
from sweep_fakes import (
    RAISES,
    TWO_POINTS,
    DppHinge,
    Hinge,
    NotDppHinge,
    Treacherous,
    blobs,
    values,
)

import svmqp
from svmqp import formulations as fm
from svmqp.backends import Task
from svmqp.core import gram
from svmqp.runner.solve import run
from svmqp.testing import assert_optimal

sweep = partial(svmqp.sweep, isolate=False)


def test_rows_come_in_the_order_given():
    data = {"z": blobs(), "a": blobs(svmqp.RBF(1))}
    formulations = [fm.Classification(2), fm.Regression(1, 0.5).dual(), fm.Classification(1)]
    frame = sweep(formulations, data, ["native", "clarabel"], [1e-4, 1e-7])
    assert " ".join(frame.columns) == (
        "data formulation C epsilon slack backend tol status backend_status objective gap w_error "
        "b iterations build_time solve_time reason"
    )
    grid = itertools.product(data, formulations, ["native", "clarabel"], [1e-4, 1e-7])
    for row, (name, formulation, backend, tol) in zip(frame.itertuples(), grid, strict=True):
        assert (row.data, row.formulation, row.C) == (name, formulation.label, formulation.C)
        assert (row.backend, row.tol) == (backend, tol)
        alone = svmqp.solve(formulation, data[name], backend=backend, tol=tol)
        assert row.objective == pytest.approx(alone.objective, rel=1e-12)
    assert_optimal(frame)


def test_what_cannot_be_solved_is_a_row():
    formulations = [fm.Classification(RAISES), fm.Classification(1, "squared"), fm.Classification()]
    frame = sweep(formulations, TWO_POINTS, [Treacherous(), "libsvm"])
    assert " ".join(frame.status) == "failed optimal inaccurate unsupported optimal optimal"
    assert "on purpose" in frame.reason[0]
    assert "no squared slack" in frame.reason[3]
    assert sweep(fm.Classification(math.inf), blobs()).status[0] == "infeasible"


def count_calls(monkeypatch, owner, name, counts=lambda *_: True):
    calls, original = [], getattr(owner, name)

    def counted(*arguments, **keywords):
        calls.extend([name] * counts(*arguments))
        return original(*arguments, **keywords)

    monkeypatch.setattr(owner, name, counted)
    return calls


def count_compilations(monkeypatch):
    """Those of the 20 rows of `blobs`, and not of the problems that warm a worker up."""

    def of_blobs(_, problem, *rest):
        return any(20 in constant.shape for constant in problem.constants())

    return count_calls(monkeypatch, SolvingChain, "apply", of_blobs)


def test_one_factor_and_one_compilation_for_each_structure(monkeypatch):
    factors = count_calls(monkeypatch, gram, "factor", lambda K: len(K) == 20)
    compilations = count_compilations(monkeypatch)
    grid = itertools.product([0.5, 2], [0, 0.6], ["linear", "squared"], fm.LABELS)
    formulations = [fm.get(name, C=C, epsilon=e, slack=slack) for C, e, slack, name in grid]
    assert_optimal(sweep(formulations, blobs(svmqp.RBF(1)), "clarabel", [1e-4, 1e-6]))
    assert len(factors) == 1
    assert len(compilations) == 2 * len(fm.LABELS)


@pytest.mark.parametrize(("kind", "count"), [(Hinge, 3), (DppHinge, 1), (NotDppHinge, 3)])
def test_a_users_formulation_is_reused_only_where_that_is_safe(kind, count, monkeypatch):
    expected = [svmqp.solve(fm.Classification(C), blobs()).objective for C in (0.1, 1, 10)]
    compilations = count_compilations(monkeypatch)
    frame = sweep([kind(C) for C in (0.1, 1, 10)], blobs())
    assert list(frame.objective) == pytest.approx(expected, rel=1e-7)
    assert len(compilations) == count


def test_no_value_depends_on_the_solves_before_it(svm_backend):
    costs = [(1e3, 0.99), (math.inf, 0.2), (1, 0), (0.01, 0.5)]
    formulations = [fm.get(name, C=C, epsilon=e) for name in ("R", "RD''") for C, e in costs]
    forward = sweep(formulations, blobs(), svm_backend, [1e-2, 1e-7], retry=False)
    backward = sweep(formulations[::-1], blobs(), svm_backend, [1e-7, 1e-2], retry=False)
    backward = backward[::-1].reset_index(drop=True)
    pd.testing.assert_frame_equal(values(forward), values(backward), check_exact=True)


@pytest.mark.parametrize("backend", ["clarabel", "osqp"])
def test_options_do_not_stay_with_a_compilation(backend):
    formulation, data, solver = fm.Classification(), blobs(), svmqp.backends.get(backend)
    task = Task(formulation, data, formulation.band(data), 1e-6, cache={})
    assert run(replace(task, options={"max_iter": 2}), solver).status == "limit"
    assert run(replace(task, options={}), solver).iterations > 2
    assert len(task.cache) == 1


def test_without_retries_a_solver_is_taken_at_its_word():
    regressor = fm.Classification().as_regression(0.9999)
    once = sweep(regressor, blobs(), "clarabel", 1e-6, retry=False)
    assert (once.backend_status[0], once.status[0]) == ("Solved", "inaccurate")
    assert_optimal(sweep(regressor, blobs(), "clarabel", 1e-6))
    assert sweep(regressor, blobs(), "clarabel", options={"max_iter": 2}).iterations[0] == 2


def test_warm_starts_save_iterations():
    path = [fm.Regression(C, e) for C in (1, 1.05, 1.1) for e in (0.5, 0.51, 0.52)]
    data = blobs(svmqp.RBF(1), rows=100)
    cold, warm = sweep(path, data), sweep(path, data, warm_start=True)
    assert_optimal(warm)
    assert list(warm.objective) == pytest.approx(list(cold.objective), rel=1e-8)
    assert warm.iterations.sum() < cold.iterations.sum()


def test_progress_is_shown_only_when_asked_for(capsys):
    formulations, calls = [fm.Classification(1), fm.Classification(2)], []
    sweep(formulations, blobs())
    sweep(formulations, blobs(), progress=lambda done, total, _: calls.append((done, total)))
    assert calls == [(0, 2), (1, 2), (2, 2)]
    assert capsys.readouterr() == ("", "")
    sweep(formulations, blobs(), progress=True)
    out, err = capsys.readouterr()
    assert not out
    assert "2 of 2 solves" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"formulations": []}, "formulations is empty"),
        ({"formulations": ["C"]}, "give a Formulation"),
        ({"data": {}}, "data is empty"),
        ({"data": [[0], [1]]}, "give a Dataset"),
        ({"data": {"iris": "iris"}}, r"data\['iris'\]"),
        ({"backends": ["gurobi"]}, "choose from"),
        ({"backends": svmqp.backends.CvxpyBackend("ABSENT")}, "not installed"),
        ({"tols": [0]}, "tol is 0"),
        ({"time_limit": -1}, "time_limit is -1"),
        ({"n_jobs": 0}, "n_jobs is 0"),
        ({"n_jobs": 2, "isolate": False}, "leave out n_jobs"),
        ({"executor": "dask"}, "executor is str"),
        ({"executor": object(), "n_jobs": 2}, "give only one"),
        ({"backends": "ecos", "options": {"max_itre": 2}}, "max_itre|not installed"),
        ({"progress": "yes"}, "progress is 'yes'"),
        ({"checkpoint": True}, "give the path"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.sweep(**{"formulations": fm.Classification(), "data": blobs(), **arguments})
