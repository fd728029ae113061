"""`compare` carries each solution with the map's own methods, and tests it on the other side."""

import math
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from home_written import Hinge, Margins, MinusB, NuHinge, Tube, noisy_classes
from support import backend_params, exact_problem, line

import svmqp
from svmqp import formulations as fm

DATA = noisy_classes(0)
SVC = fm.Classification(1)
KERNELS = [None, svmqp.RBF(0.3), svmqp.Polynomial(2, 0.5, 1)]


class NegatesB(fm.Map):
    def forward(self, point):
        return self.negated(super().forward(point))

    def backward(self, point):
        return self.negated(super().backward(point))

    def negated(self, point):
        variables = {**point.variables, "b": -point.variables["b"]}
        return fm.Point(variables, point.multipliers, point.objective)


def verdicts(first, second, route, data=DATA):
    """Both ways round."""
    first, second = svmqp.solve(first, data), svmqp.solve(second, data)
    there = svmqp.compare(first, second, via=route)
    return {there.verdict, svmqp.compare(second, first, via=route.inverse()).verdict}


@pytest.mark.filterwarnings("ignore:Margins subtracts b")
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", [Margins, MinusB])
def test_w_x_minus_b_holds_only_with_a_map_that_negates_b(kind, kernel):
    mine, data = kind(b_sign=-1), noisy_classes(0, kernel=kernel)
    assert verdicts(mine, SVC, NegatesB(mine, SVC), data) == {"holds"}
    assert verdicts(mine, SVC, fm.Map(mine, SVC), data) == {"fails"}


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("source", [Hinge(1), SVC])
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_map_that_is_wrong_one_way_fails(direction, source, kernel):
    right = {direction: getattr(fm.Map, direction)}
    wrong = type("Wrong", (NegatesB,), right)(source, SVC)
    assert verdicts(source, SVC, wrong, noisy_classes(0, kernel=kernel)) == {"fails"}


@pytest.mark.parametrize("source", [Hinge(1), SVC])
@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_a_map_that_raises_gets_no_verdict(direction, source):
    broken = type("Broken", (fm.Map,), {direction: lambda self, point: 1 / 0})
    with pytest.raises(ZeroDivisionError):
        verdicts(source, SVC, broken(source, SVC))
    empty = type("Empty", (fm.Map,), {direction: lambda self, point: None})
    with pytest.raises(svmqp.InputError, match=r"returned NoneType; return fm\.Point"):
        verdicts(source, SVC, empty(source, SVC))


@pytest.mark.parametrize("names", [("w", "b"), ("v", "c")])
def test_a_flipped_classifier_holds_only_at_the_scale_minus_one(names):
    mine = Margins(w_sign=-1, b_sign=-1, names=names)
    renamed = dict(zip(names, "wb", strict=True))
    assert verdicts(mine, SVC, fm.Map(mine, SVC, names=renamed)) == {"fails"}
    assert verdicts(mine, SVC, fm.Map(mine, SVC, -1, names=renamed)) == {"holds"}


def test_equal_objectives_alone_do_not_hold():
    mine = Margins(w_sign=-1, b_sign=-1, names=("v", "c"))
    result = svmqp.compare(svmqp.solve(mine, DATA), svmqp.solve(SVC, DATA), via=fm.Map(mine, SVC))
    assert result.verdict == "inconclusive"
    assert "`names`" in result.reason


def test_via_must_join_the_two_formulations():
    mine, svc = svmqp.solve(Hinge(1), DATA), svmqp.solve(SVC, DATA)
    with pytest.raises(svmqp.InputError, match="give a Map from the first to the second"):
        svmqp.compare(mine, svc, via=fm.Map(Hinge(2), fm.Classification(2)))
    with pytest.raises(svmqp.InputError, match=r"inverse\(\)"):
        svmqp.compare(mine, svc, via=fm.Map(SVC, Hinge(1)))
    for other in (svc, svmqp.solve(SVC.dual(), DATA)):
        assert svmqp.compare(mine, other, via=fm.Map(Hinge(1.0), SVC)).verdict == "holds"


def test_with_no_map_it_points_to_match():
    with pytest.raises(svmqp.InputError, match=r"svmqp\.match"):
        svmqp.compare(svmqp.solve(Hinge(1), DATA), svmqp.solve(SVC, DATA))


class Maximised(Hinge):
    def build(self, data):
        program = super().build(data)
        return svmqp.Program(-program.problem.objective, **program.constraints)


def test_a_negative_value_scale_gets_a_verdict():
    assert verdicts(Maximised(1), SVC, fm.Map(Maximised(1), SVC, value_scale=-1)) == {"holds"}
    assert verdicts(Hinge(1), SVC, fm.Map(Hinge(1), SVC, value_scale=-1)) == {"fails"}
    assert verdicts(SVC, SVC, fm.Map(SVC, SVC, value_scale=-1)) == {"fails"}
    with pytest.raises(svmqp.InputError, match="scale is 0"):
        fm.Map(SVC, SVC, scale=0)


REPEATED = svmqp.Dataset(np.hstack([DATA.X, DATA.X[:, :2]]), DATA.y)
NOT_UNIQUE = [
    (Margins(0.01), line([-3, -1, 1, 5], "--++")),
    (Margins(0.01, penalty="norm"), line([-3, -1, 1, 5], "--++")),
    (Margins(penalty="l1"), REPEATED),
    (Margins(penalty="none"), svmqp.Dataset(DATA.X + 2 * DATA.y[:, None], DATA.y)),  # optimum 0
    (Margins(penalty="l1", names=("v", "c")), REPEATED),
]


@pytest.mark.parametrize("backend", backend_params("scs", "highs", "native"))
@pytest.mark.parametrize(("mine", "data"), NOT_UNIQUE)
def test_an_optimum_that_is_not_unique_holds(mine, data, backend):
    if mine.penalty == "norm":  # of these, only SCS takes a cone
        backend = "scs" if backend == "scs" else "clarabel"
    first, second = (svmqp.solve(mine, data, backend=name) for name in ("clarabel", backend))
    assert svmqp.compare(first, second).verdict == "holds"


@pytest.mark.parametrize("backend", backend_params("highs"))
def test_different_optima_are_named_as_such(backend):
    mine = Margins(penalty="l1")
    first, second = (svmqp.solve(mine, REPEATED, backend=name) for name in ("clarabel", backend))
    assert np.abs(first.w - second.w).max() > 0.01
    assert "need not be unique" in svmqp.compare(first, second).reason


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_theorem_between_two_home_written_formulations(kernel):
    data = noisy_classes(1, kernel=kernel)
    a = svmqp.threshold(svmqp.solve(Hinge(2), data)).a
    for epsilon, verdict in (((1 + a) / 2, "holds"), (a, "holds"), (0.9 * a, "fails")):
        tube = Tube(2 * (1 - epsilon), epsilon)
        assert verdicts(Hinge(2), tube, fm.Map(Hinge(2), tube, 1 - epsilon), data) == {verdict}


@pytest.mark.parametrize(("epsilon", "verdict"), [(0.19, "fails"), (0.2, "holds"), (0.22, "holds")])
def test_where_only_some_intercepts_map_it_holds(epsilon, verdict):
    classifier, data = exact_problem("two_thresholds")
    mine, tube = Hinge(classifier.C), Tube(classifier.C * (1 - epsilon), epsilon)
    assert verdicts(mine, tube, fm.Map(mine, tube, 1 - epsilon), data) == {verdict}


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("backend", backend_params("clarabel", "scs"))
def test_noise_never_fails_and_never_holds_against_itself(backend, loss):
    mine, limit = Margins(100, loss=loss), "max_iters" if backend == "scs" else "max_iter"
    exact = svmqp.solve(mine, DATA)
    for settings in ({"tol": 1e-2}, {"tol": 1e-4}, {"options": {limit: 4}}):
        noisy = svmqp.solve(mine, DATA, backend=backend, **settings)
        assert svmqp.compare(exact, noisy).verdict != "fails"
    assert svmqp.compare(noisy, noisy).verdict == "inconclusive"


@pytest.mark.parametrize("mine", [Hinge(1), Margins(penalty="l1"), Margins(penalty="norm")])
def test_a_derived_dual_holds_against_its_primal(mine):
    dual = svmqp.solve(mine.dual(), DATA, backend="clarabel")
    assert svmqp.compare(svmqp.solve(mine, DATA), dual).verdict == "holds"


class KeepsMultipliers(fm.Map):
    """Carries α and b, since w has another meaning on the other data."""

    def forward(self, point):
        return fm.Point({"b": point.variables["b"]}, point.multipliers, point.objective)

    backward = forward


def with_ridge(data, C):
    K = data.X @ data.X.T + np.eye(len(data)) / (2 * C)
    return svmqp.Dataset(K, data.y, svmqp.Precomputed())


@pytest.mark.parametrize(("C", "verdict"), [(2, "holds"), (2.1, "fails")])
def test_squared_slack_is_the_hard_margin_on_other_data_with_no_cvxpy(C, verdict, monkeypatch):
    monkeypatch.setitem(sys.modules, "cvxpy", None)
    soft, hard = fm.Classification(2, "squared"), fm.Classification(math.inf)
    first, second = svmqp.solve(soft, DATA), svmqp.solve(hard, with_ridge(DATA, C))
    result = svmqp.compare(first, second, via=KeepsMultipliers(soft, hard))
    assert {row.quantity: row.verdict for row in result.rows} == dict.fromkeys(
        ("objective", "forward", "backward"), verdict
    )


@dataclass(frozen=True)
class Twice(Hinge):
    """The classifier at half the cost, on the data with every row repeated."""

    def reduction(self, data):
        twice = svmqp.Dataset(np.vstack([data.X] * 2), np.tile(data.y, 2))
        return fm.Map(self, fm.Classification(self.C / 2), data=(data, twice))


def test_a_reduction_may_lead_to_other_data():
    mine, route = svmqp.solve(Twice(1), DATA), Twice(1).reduction(DATA)
    regressor = svmqp.solve(route.target.as_regression(0.9), route.data[1])
    assert svmqp.compare(mine, regressor).verdict == "holds"
    assert svmqp.compare(regressor, mine).verdict == "holds"
    elsewhere = svmqp.solve(route.target, DATA)
    with pytest.raises(svmqp.InputError, match="no map joins"):
        svmqp.compare(mine, elsewhere)
    with pytest.raises(svmqp.InputError, match="other data"):
        svmqp.compare(mine, elsewhere, via=route)


@pytest.mark.parametrize(("loss", "margin"), [("hinge", 1), ("huber", 1), ("wide", 2)])
@pytest.mark.parametrize("kernel", KERNELS)
def test_threshold_takes_any_loss_that_ends_at_the_margin(kernel, loss, margin):
    data = noisy_classes(2, kernel=kernel)
    solution = svmqp.solve(Margins(loss=loss), data)
    m = (data.y * solution.decision_function(data.X)).max() / margin
    found = svmqp.threshold(solution)
    assert found.a == pytest.approx((m - 1) / (m + 1), abs=1e-7)
    assert found.a_error < 1e-3


def test_threshold_of_a_home_written_nu_classifier():
    mine = svmqp.threshold(svmqp.solve(NuHinge(0.6), DATA))
    theirs = svmqp.threshold(svmqp.solve(fm.NuClassification(0.6), DATA))
    assert (mine.a, mine.rho, mine.C_star) == pytest.approx((theirs.a, theirs.rho, theirs.C_star))


@pytest.mark.parametrize("mine", [Margins(loss="logistic"), Tube(1, 0.5)])
def test_threshold_refuses_a_loss_beyond_the_margin(mine):
    with pytest.raises(svmqp.InputError, match="no loss beyond one margin"):
        svmqp.threshold(svmqp.solve(mine, DATA))
