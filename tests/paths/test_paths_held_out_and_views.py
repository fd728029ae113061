"""The held-out error, the plot and ``svmqp path``."""

import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from support import blobs

import svmqp
from svmqp import plots
from svmqp.cli import main
from svmqp.paths import cost_path, epsilon_path

TRAIN, TEST = blobs(30), blobs(80, seed=1, sample_weight=np.arange(80) % 3)


def error(solution, X, y, weight=None):
    return np.average((solution.decision_function(X) > 0) != (y > 0), weights=weight)


def cubic(A, B):
    return (A @ B.T + 1) ** 3


@pytest.mark.parametrize(
    "follow",
    [epsilon_path, cost_path, lambda *given, **more: epsilon_path(*given, slack="squared", **more)],
    ids=["epsilon", "cost", "squared"],
)
@pytest.mark.parametrize("kind", ["linear", "sparse", "rbf", "poly", "callable", "precomputed"])
def test_each_step_has_the_error_of_the_solution_there(kind, follow):
    X, new, kernel = {
        "linear": (TRAIN.X, TEST.X, None),
        "sparse": (sparse.csr_array(TRAIN.X), TEST.X, svmqp.RBF(0.1)),
        "rbf": (TRAIN.X, sparse.csr_array(TEST.X), svmqp.RBF(0.1)),
        "poly": (TRAIN.X, TEST.X, svmqp.Polynomial(2, 1, 1)),
        "callable": (TRAIN.X, TEST.X, cubic),
        "precomputed": (TRAIN.X @ TRAIN.X.T, TEST.X @ TRAIN.X.T, svmqp.Precomputed()),
    }[kind]
    path = follow(svmqp.Dataset(X, TRAIN.y, kernel), 2, held_out=(new, TEST.y))
    found = path.validation
    middles = (found.edges[1:] + found.edges[:-1]) / 2
    assert [error(path.at(v), new, TEST.y) for v in middles] == pytest.approx(found.errors)
    assert error(path.at(found.best), new, TEST.y) == pytest.approx(found.errors.min())
    if follow is not cost_path:
        assert found.classifier_error == pytest.approx(error(path.at(0.99), new, TEST.y))
        assert found.edges[[0, -1]] == pytest.approx([path.a, 0])


def test_held_out_weights_and_names():
    names = np.array(["no", "yes"])
    train = svmqp.Dataset(TRAIN.X, names[(TRAIN.y > 0) * 1])
    test = svmqp.Dataset(TEST.X, names[(TEST.y > 0) * 1], sample_weight=TEST.sample_weight)
    expected = error(epsilon_path(TRAIN).at(0.99), TEST.X, TEST.y, TEST.sample_weight)
    for first, second in ((train, test), (train.signed(), test), (train, test.signed())):
        found = epsilon_path(first, held_out=second).validation
        assert (found.classifier_error, found.rows) == (pytest.approx(expected), 53)
    with pytest.raises(svmqp.InputError, match="same labels"):
        epsilon_path(train, held_out=svmqp.Dataset(TEST.X, TEST.y + 5))


@pytest.mark.parametrize(("x", "beats"), [(2.0, True), (-9.0, False)])
def test_it_says_whether_the_classifier_is_beaten(x, beats):
    """The boundary lies at 1.5 from a on, and moves right below it."""
    path = epsilon_path(svmqp.load("paper-separable"), 5, held_out=([[x]], [-1]))
    assert path.validation.beats_classifier == beats
    assert ("no ε below a beats" in str(path)) != beats


def test_radius_margin_is_the_classifiers_from_a_on():
    path = epsilon_path(svmqp.load("paper-separable"), 5)
    assert path.diameter == pytest.approx(26)
    assert path.radius_margin([path.a, 0.9]) == pytest.approx([(26 * 2 / 7) ** 2] * 2)


def test_the_frame_and_the_display_list_the_events():
    path = cost_path(TRAIN, 10)
    frame = path.to_frame()
    assert list(frame) == ["C", "row", "before", "after", "cause"]
    assert frame.C.unique().tolist() == path.breakpoints[:-1].tolist()
    assert f"{len(frame) - 12} more" in str(path)
    assert "near edge" in path._repr_html_()


def test_the_plot_draws_both_curves():
    path, figure = epsilon_path(TRAIN, held_out=TEST), Figure()
    ax = figure.subplots()
    assert plots.path(path, ax=ax) is ax
    lines = {line.get_label(): line.get_xydata() for axes in figure.axes for line in axes.lines}
    assert set(lines["held-out error"][:, 1]) >= set(path.validation.errors)
    assert lines["radius-margin"][0] == pytest.approx([0, path.radius_margin()[-1]])
    assert lines["breakpoints"][:, 0].tolist() == path.breakpoints.tolist()


@pytest.mark.parametrize(
    "make",
    [
        lambda: cost_path(blobs(apart=9), math.inf, held_out=TEST),
        lambda: cost_path(svmqp.Dataset([1, 1], [0, 1]), math.inf, held_out=([1], [0])),
        lambda: epsilon_path(svmqp.Dataset([1, 1], [0, 1]), held_out=([1], [0])),
        lambda: epsilon_path(blobs(apart=9), math.inf, held_out=TEST),
        lambda: epsilon_path(TRAIN, max_steps=5, held_out=TEST),
    ],
    ids=["to infinity", "no events", "one point", "hard", "cut short"],
)
def test_unusual_paths_can_be_drawn(make):
    path, figure = make(), Figure()
    ax = plots.path(path, ax=figure.subplots())
    figure.draw_without_rendering()
    assert ("not complete" in ax.get_title()) == (path.status != "complete")


def test_the_plot_refuses_what_it_cannot_draw():
    for given, message in (
        (TRAIN, "give a SolutionPath"),
        (epsilon_path(TRAIN, time_limit=1e-9), "no points"),
    ):
        with pytest.raises(svmqp.InputError, match=message):
            plots.path(given)


@pytest.fixture
def command(capsys):
    def call(*arguments):
        code = main(["path", *map(str, arguments)])
        out, err = capsys.readouterr()
        return (
            code,
            json.loads(out, parse_constant=pytest.fail) if "--json" in arguments else out,
            err,
        )

    return call


def table(path, X, labels):
    path.write_text(
        "".join(f"{','.join(map(str, x))},{y}\n" for x, y in zip(X, labels, strict=True))
    )
    return path


def test_the_command_prints_either_path(command):
    code, result, _ = command("paper-separable", "--C", 5, "--json")
    assert (code, result["parameter"], result["a"]) == (0, "epsilon", pytest.approx(12 / 19))
    assert (result["events"][0]["row"], result["recoveries"]) == (7, 0)
    code, out, _ = command("paper-separable", "--C-max", 5)
    assert code == 0
    assert f"from C = {2 / 49:.6g} on" in out


def test_a_held_out_file_is_coded_and_scaled_as_the_training_file(command, tmp_path):
    """It has one class only, and the label 1 stands for −1."""
    new = TEST.X[TEST.y < 0]
    train = table(tmp_path / "train.csv", 5 * TRAIN.X + 3, 1 + (TRAIN.y > 0))
    test = table(tmp_path / "test.csv", 5 * new + 3, [1] * len(new))
    _, result, _ = command(train, "--scale", "standard", "--held-out", test, "--json")
    mean, spread = TRAIN.X.mean(axis=0), TRAIN.X.std(axis=0)
    scaled = svmqp.Dataset((TRAIN.X - mean) / spread, TRAIN.y)
    expected = epsilon_path(scaled, held_out=((new - mean) / spread, [-1] * len(new))).validation
    assert result["validation"]["errors"] == pytest.approx(expected.errors)


def test_features_that_training_lacks_count_in_the_rbf_kernel(command, tmp_path):
    (train := tmp_path / "train").write_text("1 1:1\n-1 1:3\n-1 1:5\n-1 1:7\n")
    (test := tmp_path / "test").write_text("1 1:1\n-1 1:1 2:9\n")
    _, result, _ = command(
        train, "--kernel", "rbf", "--gamma", 1, "--C", 9, "--held-out", test, "--json"
    )
    assert result["validation"]["classifier_error"] == 0


def test_a_share_is_held_out_by_seed(command):
    first, again, other = (
        command("iris", "--positive", "virginica", "--held-out", 0.2, "--seed", seed, "--json")[1]
        for seed in (1, 1, 2)
    )
    assert first["validation"]["rows"] == 30
    assert first["breakpoints"] == again["breakpoints"] != other["breakpoints"]


@pytest.mark.parametrize(("ending", "mark"), [("png", b"PNG"), ("SVG", b"<svg")])
def test_the_plot_is_written_whole(command, tmp_path, ending, mark):
    file = tmp_path / f"path.{ending}"
    assert command("paper-separable", "--plot", file)[0] == 0
    assert mark in file.read_bytes()
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("--time-limit 1e-9", 3, "allow more time"),
        ("--C inf", 2, "not separable"),
        ("--C 1 --C-max 2", 2, "give one"),
        ("--C-max 2 --slack squared", 2, "not piecewise affine"),
        ("--held-out 1.5", 2, "between 0 and 1"),
        ("--held-out 0.01", 2, "holds out none"),
        ("--held-out 0.3 --seed -1", 2, "seed is -1"),
        ("--plot path.txt", 2, ".png"),
        ("--plot missing/path.png", 2, "folder does not exist"),
    ],
)
def test_exit_codes(command, tmp_path, monkeypatch, arguments, code, message):
    monkeypatch.chdir(tmp_path)
    found, out, err = command("paper-nonseparable", *arguments.split())
    assert found == code
    assert message in out + err
