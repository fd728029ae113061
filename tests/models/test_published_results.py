"""Public data sets, from the command line. The figures are those that LIBSVM's authors publish."""

import json

import pytest


@pytest.fixture
def score(svmqp, shared):
    def call(training, test, flags):
        assert svmqp("train", shared / training, "-o m", flags)[0] == 0
        code, out, _ = svmqp("predict m", shared / test, "--json")
        result = json.loads(out)
        assert (code, len(result["predictions"])) == (0, result["score"]["rows"])
        return result["score"]

    return call


@pytest.mark.parametrize(
    ("training", "test", "scale", "C", "gamma", "correct", "rows"),
    [
        ("heart_scale", "heart_scale", "none", 1, 1 / 13, 234, 270),
        ("svmguide1", "svmguide1.t", "none", 1, 1 / 4, 2677, 4000),
        ("svmguide1", "svmguide1.t", "range", 1, 1 / 4, 3846, 4000),
        ("svmguide1", "svmguide1.t", "range", 2, 2, 3875, 4000),
        ("svmguide3", "svmguide3.t", "range", 128, 1 / 8, 36, 41),
        ("a1a", "a1a.t.gz", "none", 1, 1 / 119, 25875, 30956),
        ("a9a.gz", "a9a.t.gz", "none", 5, 1 / 123, 13834, 16281),
    ],
)
def test_published_results(score, training, test, scale, C, gamma, correct, rows):
    found = score(training, test, f"--kernel rbf --scale {scale} --C {C} --gamma {gamma}")
    assert found["rows"] == rows
    assert abs(found["correct"] - correct) <= 1


def test_a_search_does_as_well_as_the_practical_guide(score):
    assert score("svmguide1", "svmguide1.t", "--search --scale range")["accuracy"] >= 0.965


def test_adult_with_its_categories_gaps_and_dotted_test_labels(score):
    found = score("adult-train.csv.gz", "adult-test.csv.gz", "--missing drop --scale standard")
    assert found["rows"] == 16_281
    assert found["accuracy"] > 0.845


@pytest.mark.parametrize(
    ("file", "flags", "rows", "r2"),
    [
        ("abalone.csv", "--kernel rbf", 4_177, 0.55),
        ("california_housing.csv.gz", "--label 9 --missing mean --C 1e4", 20_640, 0.6),
    ],
)
def test_whole_numbers_that_are_quantities(score, file, flags, rows, r2):
    found = score(file, file, f"--scale standard {flags}")
    assert found["rows"] == rows
    assert found["r2"] > r2
