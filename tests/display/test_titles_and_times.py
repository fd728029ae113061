"""A title gives the parameters, and a time has no exponent."""

import re
from dataclasses import replace

import pytest

import svmqp
from svmqp import formulations as fm
from svmqp.display.words import duration

DATA = svmqp.load("paper-separable")
CLASSIFIER = fm.Classification(C=5)


@pytest.mark.parametrize(
    ("epsilon", "values"),
    [(0.2, "C = 4, ε = 0.2"), (0.9, "C = 0.5, ε = 0.9"), (0.99999, "C = 5e-05, ε = 1 − 1e-05")],
)
def test_a_comparison_names_its_parameters(epsilon, values):
    dual = CLASSIFIER.as_regression(epsilon).dual()
    result = svmqp.compare(svmqp.solve(CLASSIFIER, DATA), svmqp.solve(dual, DATA))
    for shown in (str(result), repr(result), re.sub("<.*?>", "", result._repr_html_())):
        assert f"C with C = 5 on native, against RD with {values} on native" in shown


@pytest.mark.parametrize(
    ("arguments", "values"),
    [
        ({"C": 5, "epsilon": 0.2}, "C = 5, ε = 0.2"),
        ({"C": 5, "epsilon": [0.7, 0.8, 0.9]}, "C = 5, ε = 0.7 … 0.9"),
        ({"nu": 0.5, "C": [0.001, 1]}, "ν = 0.5, C = 0.001 and 1"),
    ],
)
def test_a_study_names_its_parameters(arguments, values):
    title = svmqp.study(DATA, backends="native", **arguments).summary().title
    assert title.endswith(f"({values})")


@pytest.mark.parametrize(
    ("seconds", "text"),
    [(4e-5, "0.0 ms"), (0.0123, "12.3 ms"), (140, "140.0 s"), (4e3, "4,000.0 s")],
)
def test_a_time_has_no_exponent(seconds, text):
    assert duration(seconds) == text


def test_a_slow_solve_says_how_slow():
    slow = replace(svmqp.solve(CLASSIFIER, DATA), timings={"solve": 140.0})
    assert slow.summary().facts["Backend"].endswith("140.0 s")
