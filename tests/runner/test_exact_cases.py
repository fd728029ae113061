"""Small problems with exact rational answers."""

import numpy as np
import pytest
from support import EXACT, TOLERANCE, backend_params, exact_problem, floats

import svmqp


@pytest.mark.parametrize("dual", [False, True], ids=["primal", "dual"])
@pytest.mark.parametrize("backend", backend_params("native", "osqp", "ecos", "clarabel"))
@pytest.mark.parametrize("name", EXACT)
def test_case_comes_out_right(name, backend, dual):
    formulation, data = exact_problem(name)
    expected = {key: value for key, value in EXACT[name]["expected"].items() if value is not None}
    solution = svmqp.solve(formulation.dual() if dual else formulation, data, backend=backend)

    def close(actual, key):
        np.testing.assert_allclose(actual, floats(expected[key]), rtol=0, atol=TOLERANCE[backend])

    assert solution.status == "optimal"
    close(solution.objective, "objective")
    close(solution.b_interval, "b")
    close(solution.decision_function(data.X) - solution.b, "g")
    assert solution.b == pytest.approx(np.mean(solution.b_interval), abs=1e-15)
    if "w" in expected:
        close(solution.w, "w")
        assert np.linalg.norm(solution.w - floats(expected["w"])) <= solution.w_error + 1e-300
    if expected["dual_unique"] and backend == "native":
        close(solution.dual_coef, "coef")
        assert solution.support.tolist() == np.flatnonzero(floats(expected["coef"])).tolist()
    if "a_max" in expected:
        found = svmqp.threshold(solution)
        for key in ("a_min", "a_max"):
            close(getattr(found, key), key)
            assert abs(getattr(found, key) - floats(expected[key])) <= found.a_error
        for key in ("m_min", "m_max"):
            assert getattr(found, key) == pytest.approx(floats(expected[key]), TOLERANCE[backend])


@pytest.mark.parametrize(
    ("name", "a"), [("paper-separable", 12 / 19), ("paper-nonseparable", 1 / 12)]
)
def test_the_papers_examples(name, a):
    classifier = svmqp.solve(svmqp.formulations.Classification(C=5), svmqp.load(name))
    assert svmqp.threshold(classifier).a == pytest.approx(a, abs=1e-14)
