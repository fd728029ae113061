"""The main theorem for any slack power, and for targets μ ± h."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from support import blobs

import svmqp
from svmqp import formulations as fm

DATA = blobs(apart=3)


@pytest.mark.parametrize("label", fm.LABELS)
@pytest.mark.parametrize("p", [1.25, 1.5, 3])
def test_any_power_holds_above_a(p, label):
    svc = svmqp.solve(fm.Classification(2, slack=p), DATA)
    epsilon = (1 + svmqp.threshold(svc).a) / 2
    C = 2 if label in {"C", "CD"} else 2 * (1 - epsilon) ** (2 - p)
    other = svmqp.solve(fm.get(label, C=C, epsilon=epsilon, slack=p), DATA)
    assert (svc.backend, other.status) == ("clarabel", "optimal")
    assert svmqp.compare(svc, other, rtol=1e-3).verdict == "holds"
    miss = np.maximum(1 - DATA.y * (DATA.X @ svc.w + svc.b), 0)
    assert svc.objective == pytest.approx(svc.w @ svc.w / 2 + 2 * (miss**p).sum())


def test_any_power_fails_below_a():
    svc = svmqp.solve(fm.Classification(2, slack=1.5), DATA)
    svr = svmqp.solve(svc.formulation.as_regression(svmqp.threshold(svc).a / 2), DATA)
    assert svmqp.compare(svc, svr).verdict == "fails"


def test_powers_are_checked_and_named():
    assert fm.Classification(slack=2) == fm.Classification(slack="squared")
    assert "p = 1.5" in str(fm.Regression(slack=1.5).dual().statement())
    with pytest.raises(svmqp.InputError, match=r"slack is 0\.5"):
        fm.Classification(slack=0.5)
    for backend in ("native", "libsvm", "osqp"):
        with pytest.raises(svmqp.InputError, match=f"{backend} cannot"):
            svmqp.solve(fm.Classification(slack=3), DATA, backend=backend)


@pytest.mark.parametrize("slack", ["linear", "squared", 1.5])
@pytest.mark.parametrize(("mu", "h"), [(0.5, 0.5), (100, 20)])
def test_targets_mu_plus_or_minus_h(mu, h, slack):
    data = svmqp.Dataset(DATA.X, mu + h * DATA.y)
    svc = svmqp.solve(fm.Classification(2, slack), DATA)
    a = svmqp.threshold(svc).a
    for share, verdict in ((a / 2, "fails"), ((1 + a) / 2, "holds")):
        svr = svmqp.solve(svc.formulation.as_regression(h * share, h), data)
        assert svmqp.compare(svc, svr, rtol=1e-3 if slack == 1.5 else 1e-10).verdict == verdict
    expected = mu + h * (1 - share) * svc.decision_function(data.X)
    np.testing.assert_allclose(svr.decision_function(data.X), expected, atol=1e-3 * h)


def test_a_fraction_is_kept_for_exact_arithmetic():
    svr = fm.Classification(Fraction(1, 3)).as_regression(Fraction(13, 20))
    svr = pickle.loads(pickle.dumps(svr))
    assert (Fraction(svr.C), Fraction(svr.epsilon)) == (Fraction(7, 60), Fraction(13, 20))
    assert repr(svr) == f"Regression(C={7 / 60}, epsilon=0.65, slack='linear')"
