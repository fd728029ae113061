"""A model that the real LIBSVM wrote predicts here what it predicts there."""

import json
from pathlib import Path

import numpy as np
import pytest

from svmqp import InputError
from svmqp.models import Model

svm = pytest.importorskip("libsvm.svm")
svmutil = pytest.importorskip("libsvm.svmutil")
pytestmark = pytest.mark.filterwarnings("ignore::svmqp.Notice")

LABELS = np.array([7, -2, 3, 0, 5])
TEXT = """\
svm_type c_svc
kernel_type rbf
gamma 0.5
nr_class 2
total_sv 2
rho 0
label 1 -1
nr_sv 1 1
SV
1 1:1 3:2.5
-1 1:-1 3:2.5
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def train_libsvm(X, y, options):
    rows = X.tolist() if isinstance(X, np.ndarray) else X
    svmutil.svm_save_model("m", svmutil.svm_train(list(y), rows, f"{options} -q"))


def by_libsvm(rows):
    """From the C function. `svmutil.svm_predict` overruns a buffer on ν models of many classes."""
    model = svmutil.svm_load_model("m")
    rows = rows.tolist() if isinstance(rows, np.ndarray) else rows
    precomputed = model.param.kernel_type == 4
    nodes = [svm.gen_svm_nodearray(row, isKernel=precomputed)[0] for row in rows]
    return np.array([svm.libsvm.svm_predict(model, row) for row in nodes])


def kernel_rows(A, B):
    return [dict(enumerate([i, *row])) for i, row in enumerate((A @ B.T).tolist(), 1)]


@pytest.mark.parametrize("kernel", range(5))
@pytest.mark.parametrize(
    ("kind", "classes"), [(0, 2), (0, 5), (1, 2), (1, 3), (2, 2), (3, 0), (4, 0)]
)
def test_every_type_and_kernel(svmqp, blobs, kind, classes, kernel):
    (X, y), (new, _) = blobs(classes), blobs(classes, 200, seed=1)
    if kernel == 4:
        rows, new_rows, array = kernel_rows(X, X), kernel_rows(new, X), new @ X.T
    else:
        rows, new_rows, array = X, [dict(enumerate(x, 1)) for x in new.tolist()], new
    train_libsvm(rows, LABELS[y] if classes else y, f"-s {kind} -t {kernel} -g 0.05 -r -0.2 -d 2")
    expected = by_libsvm(new_rows)
    lines = [" ".join(["0", *(f"{j}:{v!r}" for j, v in row.items())]) for row in new_rows]
    Path("d").write_text("\n".join(lines))
    code, out, err = svmqp("predict m d")
    assert (code, "not optimal" in err) == (0, False)
    assert np.array(out.split(), float) == pytest.approx(expected, abs=1e-10)
    assert Model.load("m").predict(array) == pytest.approx(expected, abs=1e-10)


def test_a_tied_vote_goes_to_the_class_that_is_listed_first():
    rng = np.random.default_rng(0)
    train_libsvm(rng.standard_normal((40, 6)), np.resize(LABELS, 40), "-t 0")
    new, model = rng.standard_normal((500, 6)), Model.load("m")
    votes = np.sort(model.decision_function(new).round())
    assert (votes[:, -1] == votes[:, -2]).sum() > 20
    assert model.predict(new).tolist() == by_libsvm(new).tolist()


@pytest.mark.parametrize("labels", ["1 -1", "-1 1", "2 5"])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_a_point_exactly_on_the_boundary(labels, kernel):
    Path("m").write_text(TEXT.replace("1 -1\nnr", f"{labels}\nnr").replace("rbf", kernel))
    new, model = np.array([[0, 0.3, 1.7], [0.1, 0, 0], [-0.1, 0, 0]]), Model.load("m")
    assert model.decision_function(new)[0] == 0
    assert model.predict(new).tolist() == by_libsvm(new).tolist()


@pytest.mark.parametrize("first", [0, 1])
def test_rows_may_be_wider_or_narrower_and_count_from_0(first):
    rows = [{first: 1.0, 2: 0.5}, {first: -1.0}, {2: 2.0}]
    train_libsvm(rows, [0.5, -1, 2], "-s 3 -g 0.3")
    Path("d").write_text(f"0 {first}:1 9:2\n0 2:1\n0\n")
    expected = by_libsvm([{first: 1, 9: 2}, {2: 1}, {}])
    assert Model.load("m").predict("d") == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize(("y", "options"), [([4, 4, 4], "-s 0"), ([1, 1.1, 1.2], "-s 3 -p 5")])
def test_a_model_with_no_support_vectors(y, options):
    train_libsvm(np.eye(3), y, options)
    assert Model.load("m").predict(np.eye(3)) == pytest.approx(by_libsvm(np.eye(3)))


#: For three classes or more, LIBSVM stops its coupling early, where svmqp solves it exactly.
@pytest.mark.parametrize(
    ("kind", "classes", "tolerance"), [(0, 2, 1e-12), (1, 2, 1e-12), (0, 4, 5e-3), (2, 2, 1e-12)]
)
def test_probabilities(svmqp, write, blobs, kind, classes, tolerance):
    (X, y), (new, _) = blobs(classes), blobs(classes, seed=1)
    train_libsvm(X, LABELS[y], f"-s {kind} -b 1")
    theirs = svmutil.svm_load_model("m")
    labels, _, expected = svmutil.svm_predict([], new.tolist(), theirs, "-b 1 -q")
    order = [1, -1] if kind == 2 else theirs.get_labels()
    found = json.loads(svmqp("predict m", write("d", new, y), "--probability --json")[1])
    columns = [found["classes"].index(str(label)) for label in order]
    assert np.array(found["probabilities"])[:, columns] == pytest.approx(
        np.array(expected), abs=tolerance
    )
    assert [*map(float, found["predictions"])] == labels


def test_it_is_saved_as_it_came():
    Path("m").write_text(TEXT)
    Model.load("m").save("saved")
    Model.load("m").export_libsvm("exported")
    assert Path("saved").read_text() == Path("exported").read_text() == TEXT


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_was_saved_again_on_windows(encoding):
    Path("m").write_text(f"\n{TEXT}\n", encoding=encoding, newline="\r\n")
    assert Model.load("m").predict([[1, 0, 0], [-1, 0, 0]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("c_svc", "d_svc", "line 1: svm_type is 'd_svc'"),
        ("svm_type", "svm_typo", "line 1: 'svm_typo' is neither"),
        ("rbf", "", "line 2: kernel_type is ''"),
        ("gamma 0.5", "gamma 0,5", "line 3: '0,5' is not a finite number"),
        ("gamma 0.5", "gamma -1", "line 3: gamma is -1"),
        ("gamma 0.5\n", "", "line 8: the header ends without gamma"),
        ("nr_class 2", "nr_class 2.5", "line 4: nr_class cannot be '2.5'"),
        ("nr_class 2", "nr_class 2000000000", "line 7: label has 2 values"),
        ("total_sv 2", "total_sv 3", "line 8: nr_sv adds up to 2"),
        ("rho 0", "rho 0 1", "line 6: rho has 2 values, and should have 1"),
        ("rho 0", "rho nan", "line 6: 'nan' is not a finite number"),
        ("rho 0", "rho 0\nrho 0", "line 7: rho is given twice"),
        ("rho 0", "rho 0\nprobA 1", "line 10: the header ends without probB"),
        ("label 1 -1", "label 1 1", "line 7: a label is given twice"),
        ("SV\n", "", "line 9: '1' is neither"),
        ("\n1 1:1", "\n1:1", "line 10: it should begin with 1 coefficient"),
        ("\n1 1:1", "\n1 1 1:1", "line 10: '1' is not an index:value pair"),
        ("\n1 1:1", "\n1 4:1", "line 10: index 3 is repeated or out of order"),
        ("\n1 1:1", "\n1 1:1e999", "line 10: '1e999' is not a finite number"),
        ("-1 1:-1 3:2.5\n", "", "line 10: the file ends here, after 1 of 2"),
        ("-1 1:-1", "1\n-1 1:-1", "line 12: total_sv is 2"),
        ("rbf", "precomputed", "line 10: with a precomputed kernel"),
    ],
)
def test_damage_is_named_by_its_line(old, new, message):
    Path("m").write_text(TEXT.replace(old, new))
    with pytest.raises(InputError, match=message):
        Model.load("m")


def test_a_file_that_is_cut_short_is_refused():
    for length in range(len("svm_type "), len(TEXT)):
        if TEXT[:length].endswith(("\n-1 ", "\n-1 1:-1 ")):  # LIBSVM ends its lines so
            continue
        Path("m").write_text(TEXT[:length])
        with pytest.raises(InputError, match=r"line \d+: "):
            Model.load("m")
