"""ONNX Runtime predicts what the estimators do."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmqp import InputError, estimators
from svmqp import formulations as fm
from svmqp.estimators import SVC, SVR

onnxruntime = pytest.importorskip("onnxruntime")
skl2onnx = pytest.importorskip("skl2onnx")
pytest.importorskip("svmqp.onnx")
pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")

RNG = np.random.default_rng(0)
X, NEW = RNG.standard_normal((48, 4)), RNG.standard_normal((300, 4))
TARGETS = X[:, 0] + np.sin(X[:, 1])
FORMULATIONS = {
    "FormulationClassifier": [fm.Classification(2)],
    "FormulationRegressor": [fm.Regression(2, 0.2)],
}


def classes(count):
    return np.argsort(np.argsort(TARGETS + np.cos(np.arange(48)))) * count // 48


def run(model, rows, **chosen):
    graph = skl2onnx.to_onnx(model, rows[:1], options=chosen or None).SerializeToString()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return session.run(None, {"X": rows})


def assert_same(model, rows, tolerance=1e-7):
    found = run(model, rows, zipmap=False) if is_classifier(model) else run(model, rows)
    if is_classifier(model):
        expected = getattr(model, "predict_proba", model.decision_function)(rows)
        if expected.ndim == 1:
            expected = np.column_stack([-expected, expected])
    else:
        expected = getattr(model, "decision_function", model.predict)(rows)[:, None]
    assert_allclose(found[-1], expected, atol=tolerance)
    assert found[-1].dtype == rows.dtype
    if is_classifier(model) or is_outlier_detector(model):
        assert_array_equal(found[0].ravel(), model.predict(rows))


@pytest.mark.parametrize("name", estimators.__all__)
def test_every_estimator_alone_and_in_a_pipeline(name):
    estimator = getattr(estimators, name)(*FORMULATIONS.get(name, []))
    y = classes(3) if is_classifier(estimator) else TARGETS
    assert_same(estimator.fit(X, y), np.vstack([X, NEW]))
    pipeline = make_pipeline(StandardScaler(), estimator).fit(3 * X + 1, y)
    assert_same(pipeline, (3 * NEW + 1).astype(np.float32), 1e-4)


@pytest.mark.parametrize(
    "kernel",
    [
        {"kernel": "linear"},
        {"kernel": "rbf"},
        {"kernel": "poly", "degree": 2, "coef0": 1},
        {"kernel": "poly", "degree": 9, "gamma": 0.03, "coef0": 1},
        {"kernel": "sigmoid", "gamma": 0.1},
    ],
    ids=str,
)
@pytest.mark.parametrize(("count", "scheme"), [(2, "ovo"), (5, "ovo"), (3, "ovr")])
def test_kernels_and_schemes(kernel, count, scheme):
    assert_same(SVC(**kernel, multiclass=scheme).fit(X, classes(count)), NEW, 1e-6)


@pytest.mark.parametrize(("count", "scheme"), [(2, "ovo"), (5, "ovo"), (3, "ovr")])
def test_probabilities_and_text_labels(count, scheme):
    y = np.array(["ant", "bée", "cow", "dog", "eel"])[classes(count)]
    model = SVC(probability=True, multiclass=scheme).fit(X, y)
    assert_same(make_pipeline(model), NEW)
    labels, by_class = run(make_pipeline(model), NEW.astype(np.float32))
    assert labels.tolist() == model.predict(NEW).tolist()
    assert_allclose([row["bée"] for row in by_class], model.predict_proba(NEW)[:, 1], atol=1e-5)
    scores = run(model, NEW, raw_scores=True, zipmap=False)[1]
    assert_allclose(scores[:, -1], model.decision_function(NEW).reshape(300, -1)[:, -1], atol=1e-7)


def test_precomputed_sparse_distant_and_flat_fits():
    assert_same(SVC(kernel="precomputed").fit(X @ X.T, classes(3)), NEW @ X.T)
    assert_same(SVC().fit(sparse.csr_array(X * (X > 0)), classes(3)), NEW)
    assert_same(SVR().fit(X + 1e6, TARGETS), NEW + 1e6)
    assert_same(SVR(epsilon=100).fit(X, TARGETS), NEW)


def test_linear_estimators_use_their_attributes():
    model = estimators.LinearSVC(multi_class="crammer_singer").fit(X, classes(3))
    assert_same(model, NEW)
    model.intercept_ = model.intercept_ + np.array([1, 0, 0])
    assert_same(model.sparsify(), NEW)
    assert_same(estimators.LinearSVR(fit_intercept=False, keep_data=False).fit(X, TARGETS), NEW)


@pytest.mark.parametrize("opset", [13, 18])
@pytest.mark.parametrize("probability", [False, True])
def test_the_default_options_and_older_versions_of_onnx(opset, probability):
    model = SVC(probability=probability).fit(X, classes(3))
    graph = skl2onnx.to_onnx(model, NEW[:1], target_opset=opset).SerializeToString()
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    assert_array_equal(session.run(None, {"X": NEW})[0], model.predict(NEW))


def test_a_point_on_the_boundary():
    model = SVC(kernel="linear").fit([[0.1, 0.7], [0.5, 0.1]], [3, 8])
    assert_same(model, np.array([[0.3 + 0.3 * t, 0.4 + 0.2 * t] for t in range(20)]))


def test_what_cannot_be_converted():
    with pytest.raises(InputError, match="Python code"):
        run(SVC(kernel=lambda A, B: A @ B.T).fit(X, classes(2)), NEW)
    with pytest.raises(InputError, match="has 2 columns"):
        run(SVC().fit(X, classes(2)), NEW[:, :2])
    with pytest.raises(NotFittedError):
        run(SVC(), NEW)


def test_without_the_extra_the_error_names_it():
    code = "import sys; sys.modules['skl2onnx'] = None; import svmqp.onnx"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'svmqp[onnx]'" in done.stderr
