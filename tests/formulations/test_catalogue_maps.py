"""The catalogue's maps go both ways, join in chains, and fail outside their conditions."""

import numpy as np
import pytest
from stated_terms import noisy

import svmqp
from svmqp import formulations as fm

DATA = noisy(40, 4)
RBF = noisy(40, 4, kernel=svmqp.RBF(0.3))
HUBER = fm.HuberClassification(2, 0.4)
NORM = np.linalg.norm(svmqp.solve(fm.Classification(2), DATA).w)

PAIRS = [
    (fm.LeastSquaresClassification(2), fm.Regression(2, 0, "squared").dual(), DATA),
    (fm.PinballClassification(2, 0).dual(), fm.Classification(2).as_regression(0.95), DATA),
    (fm.PinballClassification(2, 1), fm.QuantileRegression(4, 0.5), DATA),
    (HUBER, HUBER.as_regression(0.9).dual(), RBF),
    (fm.ReducedHulls(2 / (0.8 * 40)), fm.NuClassification(0.8).dual(), DATA),
    (fm.ReducedHulls(0.1), fm.ReducedHulls(0.1).dual(), RBF),
    (fm.EnclosingBall(0.3), fm.OneClass(0.3).dual(), RBF),
    (fm.CrammerSinger(1), fm.NoInterceptClassification(2), RBF),
    (fm.CrammerSinger(1).dual(), fm.NoInterceptClassification(2).dual(), DATA),
    (fm.NormPenaltyClassification(NORM / 2), fm.Classification(2).dual(), DATA),
]


@pytest.mark.parametrize(("first", "second", "data"), PAIRS, ids=repr)
def test_compare_finds_the_chain_in_both_directions(first, second, data):
    one, other = svmqp.solve(first, data), svmqp.solve(second, data)
    assert svmqp.compare(one, other).verdict == "holds"
    assert svmqp.compare(other, one).verdict == "holds"


def converse():
    data = svmqp.Dataset(DATA.X, DATA.X[:, 0] + np.sin(3 * DATA.X[:, 1]))
    classifier = svmqp.solve(fm.Classification(2), fm.shifted_copies(data, 1))
    return fm.classifier_as_regression(classifier, data, 1)


ROUTES = {
    "least squares": lambda: fm.LeastSquaresClassification(2).reduction(DATA),
    "huber": lambda: HUBER.as_regression(0.9).reduction(DATA),
    "hulls": lambda: fm.ReducedHulls(0.06).reduction(DATA),
    "two classes": lambda: fm.CrammerSinger(1).reduction(DATA),
    "hard margin": lambda: fm.squared_as_hard_margin(fm.Classification(2, "squared"), DATA),
    "converse": converse,
    "norm": lambda: fm.NormPenaltyClassification(NORM / 2).map_to(fm.Classification(2), DATA),
    "elastic net": lambda: fm.ElasticNetRegression(0.4, 3).reduction(DATA),
}


@pytest.mark.parametrize("name", ROUTES)
def test_each_optimum_lands_on_the_other(name):
    route = ROUTES[name]()
    source_data, target_data = route.data or (DATA, DATA)
    source, target = svmqp.solve(route.source, source_data), svmqp.solve(route.target, target_data)
    for point, own in ((route.forward(source), target), (route.backward(target), source)):
        assert point.objective == pytest.approx(own.objective)
        assert point.variables
        for key, value in point.variables.items():
            assert value == pytest.approx(own.variables[key], abs=1e-5), key
        if name != "converse":
            for key, value in point.multipliers.items():
                assert value == pytest.approx(own.multipliers[key], abs=1e-5), key


def test_the_converse_carries_one_of_the_regressors_many_optimal_multipliers():
    route = converse()
    copies, data = route.data
    point = route.forward(svmqp.solve(route.source, copies))
    u = point.multipliers["lam"] - point.multipliers["lam_star"]
    w = data.X.T @ u
    assert u.sum() == pytest.approx(0, abs=1e-9)
    assert np.abs(u).max() == pytest.approx(route.target.C)
    dual_value = data.y @ u - route.target.epsilon * np.abs(u).sum() - w @ w / 2
    assert dual_value == pytest.approx(svmqp.solve(route.target, data).objective)


def test_hubers_theorem_has_its_own_threshold_and_fails_below_it():
    classifier = svmqp.solve(HUBER, DATA)
    m = (DATA.y * classifier.decision_function(DATA.X)).max()
    a = svmqp.threshold(classifier).a
    assert a == pytest.approx((m - 1) / (m + 1))
    for epsilon, verdict in ((a + 1e-3, "holds"), (a - 0.02, "fails")):
        regressor = svmqp.solve(HUBER.as_regression(epsilon), DATA)
        assert svmqp.compare(classifier, regressor).verdict == verdict


def test_hubers_theorem_on_any_two_targets():
    regressor = svmqp.solve(HUBER.as_regression(2.7, h=3), svmqp.Dataset(DATA.X, 10 + 3 * DATA.y))
    assert svmqp.compare(svmqp.solve(HUBER, DATA), regressor).verdict == "holds"


def test_the_elastic_net_is_no_classifier_if_its_bound_is_slack():
    route = fm.ElasticNetRegression(50, 3).reduction(DATA)
    net, classifier = svmqp.solve(route.source, DATA), svmqp.solve(route.target, route.data[1])
    assert svmqp.compare(net, classifier).verdict == "fails"


def test_the_converse_needs_a_wide_enough_shift():
    classifier = svmqp.solve(fm.Classification(0.01), fm.shifted_copies(DATA, 0.1))
    with pytest.raises(svmqp.InputError, match="must be at least 1; raise h or C"):
        fm.classifier_as_regression(classifier, DATA, 0.1)
    with pytest.raises(svmqp.InputError, match="shifted_copies"):
        fm.classifier_as_regression(classifier, DATA, 2)


@pytest.mark.parametrize(
    ("first", "second", "reason"),
    [
        (fm.PinballClassification(1, 0.5), fm.Classification(1), "only at 0"),
        (fm.QuantileRegression(2, 0.3), fm.Regression(1, 0), "only at 0.5"),
        (fm.EnclosingBall(0.3), fm.OneClass(0.3), "not constant"),
        (fm.ElasticNetRegression(1, 0), fm.NoInterceptClassification(), "only for ridge > 0"),
    ],
    ids=repr,
)
def test_there_is_no_map_outside_a_condition(first, second, reason):
    with pytest.raises(svmqp.InputError, match=reason):
        fm.find_map(first, second, DATA)
