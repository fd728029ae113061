"""The model file: exact, lasting, and refused clearly whatever has happened to it."""

import base64
import copy
import json
import pickle
import tracemalloc
import zlib
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svmqp import RBF, InputError, Linear, Polynomial, Precomputed
from svmqp.models import Model, packing, storage, train
from svmqp.scorecard.baseline_file import Baseline

pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")

#: Written by the first release. Never write them again: later releases must read these very files.
FORMATS = Path(__file__).resolve().parents[1] / "formats"
EXPECTED = json.loads((FORMATS / "model-1-predictions.json").read_text())
SAMPLES = {name: json.loads((FORMATS / name).read_text()) for name in EXPECTED}
TEXT = (FORMATS / "model-1-table.json").read_bytes()


def signed(stored):
    """With the checksum put right, so that the checks behind it are reached."""
    stored = {key: value for key, value in stored.items() if key != "sha256"}
    return json.dumps(stored | {"sha256": storage.checksum(stored)}).encode()


def changed(stored, place, value):
    *parents, last = place
    inner = stored = copy.deepcopy(stored)
    for key in parents:
        inner = inner[key]
    inner[last] = value
    return stored


def places(value, above=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (*above, key)
        if isinstance(item, dict | list):
            yield from places(item, (*above, key))


def refusal(path, content):
    path.write_bytes(content)
    with pytest.raises(InputError) as caught:
        Model.load(path)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("name", EXPECTED)
def test_the_samples_of_version_1_predict_as_they_always_have(svmqp, name):
    Path("data").write_text(EXPECTED[name]["data"])
    found = json.loads(svmqp("predict", FORMATS / name, "data --decision-values --json")[1])
    values = np.array(EXPECTED[name]["decision_values"])
    assert np.array(found["decision_values"]) == pytest.approx(values, abs=1e-10)
    if SAMPLES[name]["task"] != "regression":
        assert found["predictions"] == EXPECTED[name]["predictions"]


@pytest.mark.parametrize(("classes", "name"), [(0, "d.csv"), (2, "d"), (4, "d.csv")])
@pytest.mark.parametrize(
    "kernel",
    [Linear(), RBF(), Polynomial(2, coef0=1), Polynomial(21, 1e-3), Precomputed()],
    ids=str,
)
def test_the_round_trip_is_exact(tmp_path, write, blobs, kernel, classes, name):
    X, y = blobs(classes, 30)
    file = write("d.csv", X @ X.T, y) if kernel == Precomputed() else write(name, X, y)
    model = train(file, kernel=kernel)
    model.save(tmp_path / "first")
    loaded = Model.load(tmp_path / "first")
    assert np.array_equal(loaded.decision_function(file), model.decision_function(file))
    assert np.array_equal(loaded.predict(file), model.predict(file))
    assert (loaded.task, loaded.training) == (model.task, model.training)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_a_linear_model_does_not_grow_with_its_rows(tmp_path, write, blobs):
    train(write("d", *blobs(rows=2000)), C=1e-3).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 2000


def test_a_model_does_not_grow_with_features_that_no_row_has(tmp_path):
    (tmp_path / "d").write_text("1 1:1 2000000:1\n-1 2:1\n1 1:2\n")
    (model := train(tmp_path / "d")).save(tmp_path / "m")
    assert (tmp_path / "m").stat().st_size < 2000
    values = Model.load(tmp_path / "m").decision_function(tmp_path / "d")
    assert np.array_equal(values, model.decision_function(tmp_path / "d"))


def test_layout_and_line_endings_do_not_matter(tmp_path):
    (tmp_path / "m").write_text(json.dumps(json.loads(TEXT), indent=4), newline="\r\n")
    assert Model.load(tmp_path / "m").task == "classification"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"svm_type c_svc\nkernel_type rbf\n", "is a LIBSVM model"),
        (b"solver_type L2R_LR\n", "is a LIBLINEAR model"),
        (pickle.dumps({}), "is a pickle"),
        (b"+1 1:0.5\n", "not an svmqp model"),
        (b'{"format": "svmqp-baseline", "version": 1}', "not an svmqp model"),
        (b'{"format": "svmqp-model", "version": 2, "new": 1}', "version 2.*upgrade svmqp"),
        (b'{"format": "svmqp-model", "version": true}', "no version"),
        (b'{"format": "svmqp-model", "version": NaN}', "not finite"),
        (b'{"format": "svmqp-model", "version": ' + b"[" * 100_000, "damaged"),
        (TEXT.replace(b'"gamma": 0.5}', b'"gamma": 0.6}'), "checksum"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_named_for_what_they_are(tmp_path, content, message):
    (tmp_path / "m").write_bytes(content)
    with pytest.raises(InputError, match=message):
        Model.load(tmp_path / "m")


@pytest.mark.parametrize("model", ["absent", "."])
def test_an_unreadable_model_is_bad_input(svmqp, model):
    code, _, err = svmqp("predict", model, "iris")
    assert (code, err.count("\n")) == (2, 1)
    assert "cannot read the model" in err


def test_every_truncation_is_called_one(tmp_path):
    for length in (*range(1, 40), *range(40, len(TEXT) - 1, 23)):
        assert "cut short" in refusal(tmp_path / "m", TEXT[:length])


def test_no_flipped_bit_changes_a_model_unseen(tmp_path):
    rng = np.random.default_rng(0)
    for position in rng.choice(len(TEXT), 300, replace=False):
        content = bytearray(TEXT)
        content[position] ^= 1 << rng.integers(8)
        (tmp_path / "m").write_bytes(content)
        try:
            Model.load(tmp_path / "m")
        except InputError:
            continue
        assert json.loads(content) == json.loads(TEXT)


@pytest.mark.parametrize(
    ("shape", "message"), [([10**6, 10**6], "too large"), ([10**8], "fill"), ([1], "fill")]
)
def test_sizes_are_checked_before_they_are_allocated(tmp_path, shape, message):
    data = zlib.compress(bytes(8 if shape == [10**8] else 20_000_000), 1)
    array = {"type": "int64", "shape": shape, "data": base64.b64encode(data).decode()}
    content = signed(changed(json.loads(TEXT), ["machine", "support"], array))
    tracemalloc.start()
    found, peak = refusal(tmp_path / "m", content), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert message in found
    assert peak < 18_000_000


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ENTRIES"])
def test_what_would_be_too_large_to_load_is_not_saved(tmp_path, monkeypatch, limit):
    model = Model.load(FORMATS / "model-1-table.json")
    monkeypatch.setattr(storage, limit, 10)
    assert "too large" in refusal(tmp_path / "m", TEXT)
    with pytest.raises(InputError, match="too large"):
        model.save(tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("columns", lambda a: a + 10**6),
        ("columns", lambda a: -a),
        ("columns", lambda a: a[::-1]),
        ("starts", lambda a: np.r_[a[0], a[-2:0:-1], a[-1]]),
        ("starts", lambda a: np.r_[-1, a[1:]]),
        ("values", lambda a: a * np.nan),
    ],
)
def test_sparse_rows_are_checked_before_compiled_code_sees_them(tmp_path, part, change):
    stored = SAMPLES["model-1-sparse.json"]
    array = stored["machine"]["support_vectors"][part]
    array = packing.pack(change(packing.unpack(part, array, array["type"], (None,))))
    content = signed(changed(stored, ["machine", "support_vectors", part], array))
    assert f"support_vectors.{part}" in refusal(tmp_path / "m", content)


#: Values of every JSON type, and the samples' own parts in the wrong places.
ODD = [None, True, 0, -1, 2, 10**400, 0.5, 1e308, "", "ovr", "scale", "\ud800", [], [[]], {}]
PARTS = [part for stored in SAMPLES.values() for part in stored["machine"].values()]


@settings(max_examples=250)
@given(st.data())
def test_a_wrong_value_anywhere_is_refused_or_harmless(tmp_path_factory, data):
    name = data.draw(st.sampled_from(sorted(SAMPLES)))
    place = data.draw(st.sampled_from([*places(SAMPLES[name])]))
    folder = tmp_path_factory.getbasetemp()
    stored = changed(SAMPLES[name], place, data.draw(st.sampled_from(ODD) | st.sampled_from(PARTS)))
    (folder / "m").write_bytes(signed(stored))
    (folder / "data").write_text(EXPECTED[name]["data"])
    try:
        values = Model.load(folder / "m").decision_function(folder / "data")
    except InputError:
        return
    assert np.isfinite(values).all()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_again_with_a_byte_order_mark_open(tmp_path, encoding):
    (tmp_path / "m").write_text(TEXT.decode(), encoding)
    assert Model.load(tmp_path / "m").training == SAMPLES["model-1-table.json"]["training"]
    baseline = FORMATS / "baseline-1.json"
    (tmp_path / "b").write_text(baseline.read_text("utf-8"), encoding)
    assert Baseline.read(tmp_path / "b").cases == Baseline.read(baseline).cases
