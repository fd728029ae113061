"""Advice does not tell people to do what they have done."""

import numpy as np
import pytest
from scipy import sparse
from support import blobs

import svmqp
from svmqp import formulations as fm
from svmqp.cli import main
from svmqp.estimators import SVC
from svmqp.runner.advice import is_scaled


@pytest.mark.parametrize("name", ["breast-cancer", "wine"])
@pytest.mark.parametrize("scale", ["none", "standard", "range"])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_scaling_is_noticed_in_the_whole_and_in_a_part(name, scale, storage):
    data = svmqp.load(name, scale=scale)
    for rows in (slice(None), slice(None, None, 5), data.y == data.y[0]):
        part = svmqp.Dataset(storage(data.X[rows]), data.y[rows])
        assert is_scaled(part) == (scale != "none")


@pytest.mark.parametrize("factor", [0, 1e-170, 1e-3, 1e3, 1e30])
@pytest.mark.parametrize("storage", [np.asarray, sparse.csr_array])
def test_very_small_and_very_large_features_are_not_scaled(factor, storage):
    assert not is_scaled(svmqp.Dataset(storage(blobs().X * factor), blobs().y))


@pytest.mark.parametrize("scale", ["none", "standard", "range"])
@pytest.mark.parametrize("backend", ["native", "clarabel"])
def test_the_command_advises_scaling_only_if_it_was_not_given(scale, backend, capsys):
    flags = f"--positive class_1 --tol 1e-30 --scale {scale} --backend {backend}"
    main(["solve", "C", "wine", *flags.split()])
    said = " ".join(capsys.readouterr().out.split())
    assert said.startswith("inaccurate")
    assert ("scale the features (--scale standard)" in said) == (scale == "none")


@pytest.mark.parametrize("settings", [{"tol": 1e-30}, {"max_iter": 1}])
@pytest.mark.parametrize("scale", ["none", "standard"])
def test_an_estimator_advises_a_scaler_only_if_none_was_used(scale, settings):
    data = svmqp.load("wine", scale=scale)
    with pytest.warns(svmqp.Notice, match="is not optimal") as told:
        SVC(**settings).fit(data.X, data.y)
    assert ("scale the features (StandardScaler)" in str(told[0].message)) == (scale == "none")


def test_a_kernel_matrix_is_not_sent_to_an_option_that_refuses_it():
    X = blobs().X * 1e4
    data = svmqp.Dataset(X @ X.T, blobs().y, svmqp.Precomputed())
    reason = svmqp.solve(fm.Classification(1e6), data).reason
    assert "scale the features before computing the kernel" in reason
    assert "scale=" not in reason


@pytest.mark.parametrize("backends", [["libsvm"], ["libsvm", "native"]])
def test_a_study_advises_the_native_backend_only_if_that_took_no_part(backends):
    data = svmqp.load("iris", positive="virginica")
    study = svmqp.study(data, epsilon=1 - 1e-9, backends=backends)
    missed = [c.reason for c in study.checks if c.backend == "libsvm" and "not solved" in c.reason]
    assert missed
    for reason in missed:
        assert ("use the native backend" in reason) == ("native" not in backends)
