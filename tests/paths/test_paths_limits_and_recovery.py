"""What a path does when its input is bad, it reaches a limit or it breaks down."""

import itertools
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from support import blobs

import svmqp
from svmqp import formulations as fm
from svmqp.paths import cost_path, epsilon_path, loops, result
from svmqp.paths.homotopy import Homotopy
from svmqp.paths.parametric_problem import FREE, LOWER, UPPER
from svmqp.paths.systems import kernel_cholesky

DATA = blobs(40, apart=2.5)
BOTH = pytest.mark.parametrize("follow", [epsilon_path, cost_path], ids=["epsilon", "cost"])


def sabotage(monkeypatch, harm, when):
    """Harm the homotopy at these steps of the path itself, whose problem does not end at 0."""
    step, count = Homotopy.step, itertools.count()

    def harmful(homotopy):
        if homotopy.problem.end != 0 and when(next(count)):
            harm(homotopy)
        return step(homotopy)

    monkeypatch.setattr(Homotopy, "step", harmful)


def drift(homotopy):
    homotopy.f += 1e-3


@BOTH
def test_drift_is_mended_by_a_fresh_solve(monkeypatch, follow):
    clean = follow(DATA, 1)
    sabotage(monkeypatch, drift, lambda step: step in (5, 20))
    path = follow(DATA, 1)
    assert (path.status, path.recoveries) == ("complete", 2)
    assert "2 recoveries by fresh solve" in str(path)
    for value in (clean.breakpoints[1:] + clean.breakpoints[:-1]) / 2:
        assert path.at(value).backend == "path"


def test_a_cycle_is_left_by_a_fresh_solve(monkeypatch):
    """A row on an edge is told to leave it and to return, with no progress."""
    honest, stuck = loops.next_event, {}

    def cycling(states, values, rates, *rest):
        length, term, state, _ = event = honest(states, values, rates, *rest)
        C, on_path = values[UPPER, 0] - values[LOWER, 0], rates[UPPER].any()
        if not stuck and on_path and length > 0 and state == FREE and C > 0.1:
            stuck.update(states=states, term=term, pair=(states[term], state))
        elif stuck.get("states") is states and on_path:
            return 0.0, stuck["term"], int(sum(stuck["pair"]) - states[stuck["term"]]), 0.0
        return event

    monkeypatch.setattr(loops, "next_event", cycling)
    path = cost_path(DATA, 1)
    assert (path.status, path.recoveries) == ("complete", 1)


@BOTH
def test_a_path_that_always_drifts_fails_and_says_so(monkeypatch, follow):
    sabotage(monkeypatch, drift, lambda step: step >= 5)
    path = follow(DATA, 1)
    assert (path.status, path.recoveries) == ("failed", 5)
    assert "drifted from the optimum, and fresh solves did not help" in path.reason


def test_a_wrong_end_is_not_called_complete(monkeypatch):
    sabotage(
        monkeypatch, lambda homotopy: setattr(homotopy, "s", homotopy.problem.end), lambda n: n == 5
    )
    path = epsilon_path(DATA, 1)
    assert path.status == "inaccurate"
    solution = path.at(0)
    assert solution.status == "optimal"
    assert solution.backend == "native (the path's point failed its check)"


@BOTH
def test_a_point_of_the_path_is_no_fresh_solve(monkeypatch, follow):
    path = follow(DATA, 1)
    monkeypatch.setattr(result, "solve", None)
    assert path.at(0.2).status == "optimal"


def test_a_point_compares_with_the_classifier():
    data = svmqp.Dataset(DATA.X, np.where(DATA.y > 0, "yes", "no"))
    path, classifier = epsilon_path(data, 2), svmqp.solve(fm.Classification(2), data)
    verdicts = [svmqp.compare(classifier, path.at(e)).verdict for e in (path.a / 2, 0.999999)]
    assert verdicts == ["fails", "holds"]


@BOTH
def test_the_step_limit_keeps_the_path_so_far(follow):
    whole, part = follow(DATA, 1), follow(DATA, 1, max_steps=20)
    assert (part.status, part.steps) == ("limit", 20)
    assert "raise max_steps" in part.reason
    assert part.breakpoints == pytest.approx(whole.breakpoints[: len(part.breakpoints)])
    assert part.at(part.breakpoints[-1]).backend == "path"
    assert part.at(whole.breakpoints[-1]).backend == "native (the path has no point here)"


@BOTH
def test_a_path_cut_at_any_step_still_describes_itself(follow):
    data = svmqp.load("paper-nonseparable")
    for steps in range(1, follow(data, 5).steps):
        path = follow(data, 5, max_steps=steps, held_out=data)
        assert str(path).startswith("limit")
        assert "nan" not in str(path)
        assert np.isfinite(path.to_dict()["radius_margin"]).all()


@BOTH
def test_a_time_limit_that_has_passed(follow):
    path = follow(DATA, 1, time_limit=1e-9, held_out=DATA)
    assert (path.status, len(path.breakpoints), path.validation) == ("limit", 0, None)
    assert "allow more time" in str(path)
    assert path.to_frame().empty


def test_the_memory_limit(monkeypatch):
    monkeypatch.setattr(kernel_cholesky, "_MAX_ENTRIES", 100)
    path = epsilon_path(blobs(kernel=svmqp.RBF()))
    assert path.status == "limit"
    assert "use fewer rows" in path.reason


@BOTH
def test_ctrl_c_gets_through(monkeypatch, follow):
    def interrupt(homotopy):
        raise KeyboardInterrupt

    sabotage(monkeypatch, interrupt, lambda step: step == 3)
    with pytest.raises(KeyboardInterrupt):
        follow(DATA, 1)


def test_a_path_pickles_in_a_few_numbers_for_each_event():
    data = blobs(600, apart=2.5)
    path = epsilon_path(data, slack="squared")
    stored = pickle.dumps(path)
    assert len(stored) - len(pickle.dumps(data)) < 100 * len(path.events) + 20 * len(data)
    assert pickle.loads(stored).at(0.1).objective == path.at(0.1).objective


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cost_path(DATA, 1, slack="squared"), "not piecewise affine in C"),
        (lambda: epsilon_path(DATA, 1, slack=1.5), "slack is 1.5"),
        (lambda: cost_path(DATA, 0), "C_max is 0"),
        (lambda: epsilon_path(DATA, -1), "C is -1"),
        (lambda: epsilon_path(DATA.X, 1), "give a Dataset"),
        (lambda: epsilon_path(DATA, max_steps=2.5), "whole number"),
        (lambda: epsilon_path(DATA, time_limit=0), "time_limit is 0"),
        (lambda: epsilon_path(DATA, tol=0), "tol is 0"),
        (lambda: epsilon_path(svmqp.Dataset([1, 2, 3], [1, 2, 3])), "3 different values"),
        (lambda: epsilon_path(DATA).at(1), "epsilon is 1"),
        (lambda: epsilon_path(DATA).at("0.1"), "give a number"),
        (lambda: cost_path(DATA, 1).at(2), "raise C_max"),
        (lambda: cost_path(DATA, 1).at(0), "C is 0"),
        (lambda: epsilon_path(DATA, held_out=0.2), "a pair"),
        (lambda: epsilon_path(DATA, held_out=([[1, 2]], [1])), "same features"),
        (lambda: epsilon_path(DATA, held_out=([[1, 2, 3]], [7])), "label is '7'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input(call, message):
    with pytest.raises(svmqp.InputError, match=message):
        call()


@BOTH
@pytest.mark.parametrize("precomputed", [True, False])
def test_a_single_precision_kernel_is_followed_as_it_was_mended(follow, precomputed):
    def rounded(A, B):
        return (A @ B.T).astype(np.float32)

    X, kernel = (rounded(DATA.X, DATA.X), svmqp.Precomputed()) if precomputed else (DATA.X, rounded)
    with pytest.warns(svmqp.Notice, match="single precision"):
        data = svmqp.Dataset(X, DATA.y, kernel)
    path, plain = follow(data, 1, held_out=(X, DATA.y)), follow(DATA, 1, held_out=DATA)
    assert (path.status, path.at(0.1).backend) == ("complete", "path")
    assert path.validation.best_error == plain.validation.best_error


@pytest.mark.parametrize("given_as", [lambda *pair: pair, svmqp.Dataset], ids=["pair", "dataset"])
def test_held_out_columns_in_another_order_are_refused(given_as):
    frame = pd.DataFrame(DATA.X).add_prefix("x")
    with pytest.raises(svmqp.InputError, match="same order"):
        epsilon_path(svmqp.Dataset(frame, DATA.y), held_out=given_as(frame.iloc[:, ::-1], DATA.y))


def test_a_refusal_names_what_was_given():
    path = cost_path(DATA, 10)
    with pytest.raises(svmqp.InputError, match=r"C is 10\.000001 and the path ends at 10"):
        path.at(10.000001)
    with pytest.raises(svmqp.InputError, match="C is 'x'; give a number"):
        path.radius_margin("x")
    with pytest.raises(svmqp.InputError, match=r"C_max is 1e\+200"):
        cost_path(DATA, 1e200)


def test_no_errors_on_a_few_rows_is_not_certainty():
    data = svmqp.load("paper-separable")
    found = epsilon_path(data, held_out=data).validation
    assert found.best_error == 0
    assert found.standard_error == pytest.approx((1 / 6 * 5 / 6 / 12) ** 0.5)


def test_a_path_beyond_float64_says_how_far_it_is_good():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(60, 1))
    data = svmqp.Dataset(X, np.sign(X[:, 0] + rng.normal(size=60)), svmqp.RBF())
    path = cost_path(data, np.inf)
    assert path.status in {"inaccurate", "failed"}
    C = float(re.search(r"up to about C = (\S+), so give a C_max below", path.reason)[1])
    assert 1e6 < C < 1e10
    assert cost_path(data, C / 10).status == "complete"
