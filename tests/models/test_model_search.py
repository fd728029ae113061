"""Cross-validation and the search, against scikit-learn on the same folds."""

import json
import math
import threading

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from svmqp import RBF, InputError, Notice, Precomputed, multiclass
from svmqp.files.read import read_training
from svmqp.models import cross_validation, train
from svmqp.models.settings import Settings
from svmqp.models.training import train_on


def held_out(peer, X, y, k, *, stratified=True):
    cv = PredefinedSplit(cross_validation.assign(y, k, 0, stratified=stratified))
    return cross_val_predict(make_pipeline(StandardScaler(), peer), X, y, cv=cv)


def test_folds_are_even_stratified_and_seeded():
    y = np.repeat([5, 1, 3], [23, 9, 2])
    fold = cross_validation.assign(y, 4, 0, stratified=True)
    for rows in (y > 0, y == 5, y == 1, y == 3):
        assert np.ptp(np.bincount(fold[rows], minlength=4)) <= 1
    assert np.array_equal(fold, cross_validation.assign(-y, 4, 0, stratified=True))
    assert not np.array_equal(fold, cross_validation.assign(y, 4, 1, stratified=True))


def test_a_fold_is_scaled_without_its_held_out_rows(write, blobs):
    X, y = blobs(0)
    X[0] *= 40
    found = train(write("d", X, y), cv=3, kernel=RBF(), scale="standard").training["cv"]
    error = y - held_out(SVR(tol=1e-9), X, y, 3, stratified=False)
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)), rel=1e-5)


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("classes", [2, 3])
def test_a_search_scores_each_candidate_as_a_cold_fit_does(write, blobs, classes, n_jobs):
    X, y = blobs(classes, 90)
    options = {"task": "classification", "scale": "standard", "n_jobs": n_jobs}
    file, kernels = write("d", X, y), [RBF(3), RBF(0.2)]
    model = train(file, search=True, cv=3, C=[30, 0.3, 2], kernel=kernels, **options)
    expected = {
        (C, gamma): (held_out(SVC(C=C, gamma=gamma, tol=1e-9, break_ties=True), X, y, 3) == y).sum()
        for C in (0.3, 2, 30)
        for gamma in (0.2, 3)
    }
    trials = model.training["search"]
    assert {
        (t["parameters"]["C"], t["parameters"]["gamma"]): t["correct"] for t in trials
    } == expected
    C, gamma = max(expected, key=expected.get)
    refitted = train(file, C=C, kernel=RBF(gamma), **options)
    assert model.decision_function(X) == pytest.approx(refitted.decision_function(X), abs=1e-9)


def test_each_fit_of_a_chain_starts_from_the_last(write, blobs, monkeypatch):
    starts, solve = [], multiclass.solve_each

    def spy(formulation, parts, *, start, **options):
        starts.append((formulation.C, start and start[0].formulation.C))
        return solve(formulation, parts, start=start, **options)

    monkeypatch.setattr(multiclass, "solve_each", spy)
    train(write("d", *blobs()), search=True, cv=2, C=[1, 2, 4], kernel=RBF(1), n_jobs=1)
    assert starts[:6] == [(4, None), (2, 4), (1, 2)] * 2


def test_the_default_grid_follows_the_units_of_the_data(write, blobs):
    X, y = blobs(0, 24)
    small, large = (train(write("d", X * k, y * k), search=True, cv=2).training for k in (1, 1024))
    assert len(small["search"]) == 75
    for name, factor in {"C": 1024, "epsilon": 1024, "gamma": 1024**-2}.items():
        assert large["parameters"][name] == small["parameters"][name] * factor
    assert small["cv"]["rmse"] == min(trial["rmse"] for trial in small["search"])


def test_a_search_goes_by_the_class_weights(write):
    rng = np.random.default_rng(0)
    y = (np.arange(100) < 10) * 1
    file = write("d", rng.standard_normal((100, 2)) + y[:, None], y)
    found = train(file, search=True, cv=2, class_weight="balanced").training
    assert found["cv"]["weighted_accuracy"] == max(t["weighted_accuracy"] for t in found["search"])
    assert found["cv"]["accuracy"] < max(t["accuracy"] for t in found["search"])


def test_a_kernel_matrix_is_cut_both_ways(write, blobs):
    X, y = blobs()
    given = train(write("k.csv", X @ X.T, y), cv=4, kernel=Precomputed())
    assert given.training["cv"] == train(write("d", X, y), cv=4).training["cv"]


def test_candidates_with_no_solution_are_left_out(write, blobs):
    file = write("d", np.round(blobs()[0][:, :1]), blobs()[1])
    with pytest.warns(Notice, match="1 of 2 candidates were left out.*not separable"):
        model = train(file, search=True, cv=2, C=[1, math.inf], kernel=RBF(1))
    assert model.training["parameters"]["C"] == 1
    with pytest.raises(InputError, match="not separable"):
        train(file, cv=2, C=math.inf)


def test_folds_that_miss_the_tolerance_are_counted(write, blobs):
    with pytest.warns(Notice) as caught:
        train(write("d", *blobs()), cv=2, kernel=RBF(), tol=1e-30)
    assert "2 of the 2 fits" in str(caught[0].message)
    assert "status is inaccurate" in str(caught[1].message)


def test_progress_counts_the_fits_and_ctrl_c_stops_every_thread(write, blobs):
    read, calls = read_training(write("d", *blobs())), []
    settings = Settings(kernels=[RBF(1)], search=True, cv=2, n_jobs=1)
    train_on(*read, settings, lambda done, total, _: calls.append((done, total)))
    assert calls[:10] == [(done, 10) for done in range(1, 11)]

    def interrupt(done, *_):
        calls.append(done)
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt

    calls.clear()
    settings = Settings(
        kernels=[RBF(1)], parameters={"C": range(1, 200)}, search=True, cv=2, n_jobs=2
    )
    with pytest.raises(KeyboardInterrupt):
        train_on(*read, settings, interrupt)
    assert len(calls) < 100


def test_the_command_shows_the_grid_and_flags_that_repeat_the_fit(svmqp, write, blobs):
    file = write("d", *blobs())
    code, out, _ = svmqp("train", file, "--search --cv 2 --C 0.25,1,4 --gamma 1e-5,1e-4,0.01 -o m")
    assert (code, out.count("%*"), out.count("%")) == (0, 1, 10)
    assert "The best gamma is the largest that was tried; try --gamma 0.01,1,100." in out
    flags = next(line for line in out.splitlines() if "Parameters" in line).split(maxsplit=1)[1]
    svmqp("train", file, flags, "-o again")
    first, second = (svmqp("predict", m, file, "--decision-values") for m in ("m", "again"))
    assert first == second


def test_a_named_kernel_is_kept_in_a_search(svmqp, write, blobs):
    out = svmqp("train", write("d", *blobs()), "--search --cv 2 --kernel linear --json")[1]
    assert {trial["parameters"]["kernel"] for trial in json.loads(out)["search"]} == {"linear"}
