"""`to_dict` gives what `json` can write, and its arrays still act as arrays."""

import json
import pickle

import numpy as np
import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.display.plain import plain, strict_json

DATA = svmqp.Dataset([[0, 1], [1, 0], [2, 2], [3, 0], [4, 1]], [-1, -1, 1, -1, 1])
HELD_OUT = DATA.X + 0.1, DATA.y
RESULTS = {
    "solution": lambda: svmqp.solve(fm.Classification(), DATA),
    "nu": lambda: svmqp.solve(fm.NuRegression(), DATA),
    "witness": lambda: svmqp.solve(fm.Regression(np.inf, 0), DATA),
    "study": lambda: svmqp.study(DATA, backends="native", prove=True),
    "cost path": lambda: svmqp.cost_path(DATA, 10, held_out=HELD_OUT),
    "epsilon path": lambda: svmqp.epsilon_path(DATA, 1),
    "validation": lambda: svmqp.epsilon_path(DATA, 1, held_out=HELD_OUT).validation,
    "certificate": lambda: svmqp.certify(svmqp.solve(fm.Classification(), DATA)),
    "scorecard": lambda: svmqp.scorecard.run(
        {"d": DATA}, backends=["native"], options={"max_iter": np.int64(999)}, isolate=False
    ),
}


@pytest.mark.parametrize("name", RESULTS)
def test_every_result_is_json(name):
    values = RESULTS[name]().to_dict()
    assert json.loads(json.dumps(values)).keys() == values.keys()


@pytest.mark.parametrize(
    "use",
    [
        lambda w: 2 * w + w,
        lambda w: -w / 2,
        lambda w: np.ones((2, 3)) @ w,
        lambda w: w @ w,
        lambda w: w[w != 0],
        lambda w: 2 * w[1:],
        lambda w: w[:, None],
        lambda w: (w.shape, w.dtype, w.sum(), w.tolist(), w[-1]),
        lambda w: 2 * w.copy(),
        lambda w: 2 * pickle.loads(pickle.dumps(w)),
        np.linalg.norm,
    ],
)
def test_an_array_can_still_be_used_as_one(use):
    w = np.array([1.5, 0, -2])
    np.testing.assert_equal(use(plain({"w": w})["w"]), use(w))


def test_only_strict_json_drops_what_is_not_finite():
    values = {"w": np.array([1, np.inf]), "inner": {np.int64(1): [np.True_]}}
    assert json.dumps(plain(values)) == '{"w": [1.0, Infinity], "inner": {"1": [true]}}'
    assert json.dumps(strict_json(values)) == '{"w": [1.0, null], "inner": {"1": [true]}}'
    assert json.loads(json.dumps(plain(values)))["w"] == plain(values)["w"]
