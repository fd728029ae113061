"""`match` and `match_along` rediscover the known correspondences, with no map."""

import json
import math

import numpy as np
import pytest
from home_written import Hinge, Margins, MinusB, NuHinge, Tube, noisy_classes
from support import exact_problem

import svmqp
from svmqp import formulations as fm

DATA = noisy_classes(0)
KERNELS = [None, svmqp.RBF(0.3), svmqp.Polynomial(2, 0.5, 1)]
COSTS = (1e-4, 1e3)


@pytest.fixture(scope="module")
def svc():
    return svmqp.solve(fm.Classification(2), DATA)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("first", "second"), [(Hinge, Tube), (fm.Classification, fm.Regression)])
def test_it_rediscovers_the_papers_cost_and_scale(first, second, seed):
    solution = svmqp.solve(first(0.1), noisy_classes(seed, kernel=KERNELS[seed]))
    epsilon = (1 + svmqp.threshold(solution).a) / 2
    found = svmqp.match(solution, lambda C: second(C, epsilon), C=COSTS)
    assert (found.verdict, found.comparison.verdict) == ("holds", "holds")
    assert found.parameters == {"C": pytest.approx(0.1 * (1 - epsilon), rel=1e-6)}
    assert found.scale == pytest.approx(1 - epsilon, rel=1e-6)
    assert found.solution.formulation == second(found.parameters["C"], epsilon)
    assert f"40 terms of {found.solution.formulation.label}" in found.explanation
    assert "Idle at the optimum" in found.explanation


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kinds", [(NuHinge, Hinge), (fm.NuClassification, fm.Classification)])
def test_it_finds_one_over_rho(kinds, kernel):
    solution = svmqp.solve(kinds[0](0.6), noisy_classes(0, kernel=kernel))
    found, rho = svmqp.match(solution, kinds[1], C=COSTS), solution.variables["rho"]
    assert found.verdict == "holds"
    assert (found.parameters["C"], found.scale) == pytest.approx((1 / rho, 1 / rho), rel=1e-6)
    assert "rho held at its optimum" in found.explanation


def test_it_rediscovers_the_threshold_from_two_home_written_formulations():
    solution = svmqp.solve(Hinge(1), noisy_classes(0, rows=16, features=3))
    along = svmqp.match_along(solution, Tube, "epsilon", (0.3, 0.99), C=(1e-3, 10))
    assert along.intervals == [(pytest.approx(svmqp.threshold(solution).a, abs=1e-3), 0.99)]
    frame = along.to_frame()
    assert frame["epsilon"].is_monotonic_increasing
    held = frame[frame["verdict"] == "holds"]
    np.testing.assert_allclose(held["C"], 1 - held["epsilon"], rtol=1e-4)
    np.testing.assert_allclose(held["scale"], 1 - held["epsilon"], rtol=1e-4)


def test_along_one_parameter_with_nothing_else_to_search():
    classifier, data = exact_problem("two_thresholds")
    solution = svmqp.solve(classifier, data)
    along = svmqp.match_along(solution, classifier.as_regression, "epsilon", (0, 1.5))
    assert len(along.intervals) == 1
    assert along.intervals[0] == pytest.approx((0.2, 1), abs=1e-3)  # a_min, and where w becomes 0
    assert set(along.to_frame()["verdict"]) == {"holds", "fails", "inconclusive"}
    assert json.loads(json.dumps(along.to_dict(), allow_nan=False))["verdict"] == "holds"
    assert "no proof" in " ".join(str(along).split())


def test_two_parameters_at_once():
    data = svmqp.Dataset(DATA.X, DATA.X[:, 0] + np.sin(np.arange(40)), svmqp.RBF(0.3))
    solution = svmqp.solve(fm.NuRegression(0.5, 0.7), data)
    found = svmqp.match(solution, fm.Regression, C=(1e-2, 1e2), epsilon=(0, 1))
    assert found.parameters == pytest.approx({"C": 0.7, "epsilon": solution.variables["epsilon"]})


def test_a_search_that_finds_nothing_gives_the_nearest_miss_and_proves_nothing(svc):
    found = svmqp.match(svc, fm.Regression, epsilon=0.1, C=(1e-2, 1e2))
    assert (found.verdict, found.comparison.verdict) == ("inconclusive", "fails")
    assert "nearest miss" in found.reason
    assert "no proof" in found.reason
    assert 0.01 < found.distance < 1
    assert found.explanation is None


@pytest.mark.parametrize(
    ("other", "verdict", "scale"),
    [
        (Hinge(2), "holds", 1),
        (fm.Classification(2).dual(), "holds", 1),
        (Margins(2, w_sign=-1, b_sign=-1), "holds", -1),
        (MinusB(2, b_sign=-1), "holds", 1),
        (Margins(2, b_sign=-1), "fails", 1),
        (fm.Classification(0.02), "fails", None),
        (fm.Regression(1e-9, 0.5), "fails", None),
        (fm.Regression(1, 1.5), "fails", None),
        (fm.Classification(math.inf), "fails", None),
    ],
)
def test_with_nothing_to_search_for_but_the_scale(svc, other, verdict, scale):
    found = svmqp.match(svc, other)
    assert (found.verdict, found.parameters, found.solves) == (verdict, {}, 1)
    assert scale is None or found.scale == pytest.approx(scale)
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["verdict"] == verdict
    assert str(found).startswith(verdict)
    assert verdict in found._repr_html_()
    assert found.to_frame()["verdict"].tolist() == [verdict]


def test_two_tiny_w_do_not_match_for_being_tiny():
    tiny = svmqp.solve(
        fm.Classification(1e-9), svmqp.Dataset(DATA.X, DATA.y, None, np.arange(1, 41))
    )
    assert svmqp.match(tiny, fm.Classification(1e-9, "squared")).verdict != "holds"


def test_a_cone_program_matches_at_the_norm_of_w(svc):
    found = svmqp.match(svc, lambda C: Margins(C, penalty="norm"), C=(1e-2, 1e2), tol=1e-8)
    assert (found.verdict, found.scale) == ("holds", pytest.approx(1, abs=1e-4))


def test_a_wrong_solution_matches_nothing():
    wrong = svmqp.solve(fm.Classification(2), DATA, backend="clarabel", options={"max_iter": 5})
    assert svmqp.match(wrong, fm.Classification(2)).verdict == "inconclusive"


def test_a_regressor_meets_a_classifier_on_the_signs_of_any_labels():
    named = svmqp.Dataset(DATA.X, np.where(DATA.y > 0, "yes", "no"))
    found = svmqp.match(svmqp.solve(fm.Classification(2), named), fm.Regression(0.2, 0.9))
    assert found.verdict == "holds"


def test_a_range_may_reach_past_what_is_allowed():
    data = svmqp.Dataset(DATA.X[:30], np.where(np.arange(30) % 3, DATA.y[:30], 1))
    solution = svmqp.solve(fm.Classification(0.1), data)
    assert svmqp.match(solution, fm.NuClassification, nu=(0, 1)).verdict == "holds"


def test_progress_is_reported_and_nothing_is_printed(svc, capsys):
    calls = []
    found = svmqp.match(svc, fm.Classification, C=COSTS, progress=lambda *call: calls.append(call))
    assert [done for done, _, _ in calls[:-1]] == list(range(1, found.solves + 1))
    assert calls[-1][:2] == (found.solves, found.solves)
    svmqp.match(svc, fm.Classification(2))
    assert capsys.readouterr() == ("", "")


def test_each_solve_starts_from_an_earlier_one(svc):
    starts = []

    class Records(type(svmqp.backends.get("native"))):
        def answers(self, task):
            starts.append(task.start is not None)
            return super().answers(task)

    svmqp.match(svc, fm.Classification, C=COSTS, backend=Records())
    assert starts[1:] == [True] * (len(starts) - 1)


@pytest.mark.parametrize(
    ("other", "parameters", "message"),
    [
        (fm.Classification, {"C": (2, 1)}, "the lower first"),
        (fm.Classification, {"C": (1, math.inf)}, "finite ends"),
        (fm.Classification, {"C": (1, 2, 3)}, r"give \(low, high\)"),
        (fm.Classification, {"cost": (1, 2)}, "cannot be made from"),
        (fm.Classification, {"cost": 1}, "cannot be made from"),
        (Tube, {"C": (1, 2)}, "epsilon"),
        (fm.Classification, {"C": (-2, -1)}, "C is -2"),
        (fm.Classification(1), {"C": (1, 2)}, "no free parameters"),
        ("C", {}, "give a Formulation"),
        (lambda C: C, {"C": (1, 2)}, "give a Formulation"),
        (Margins(names=("v", "c")), {}, "no decision function"),
    ],
)
def test_bad_input_names_the_remedy(svc, other, parameters, message):
    with pytest.raises(svmqp.InputError, match=message):
        svmqp.match(svc, other, **parameters)


def test_a_constant_function_is_refused():
    with pytest.raises(svmqp.InputError, match="constant f"):
        svmqp.match(svmqp.solve(fm.Regression(1, 2), DATA), fm.Classification(1))
