"""Run scikit-learn's own SVM tests, from the installed package, on svmqp's estimators.

It prints how many pass, and the failures by cause. Further arguments go to pytest. The exit
code is 1 if some failure has no known cause.
"""

import os
import sys
from collections import Counter

import pytest
from sklearn import svm

from svmqp import estimators

MODULES = "sklearn.svm.tests.test_svm", "sklearn.svm.tests.test_sparse"
CLASSES = "SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM", "LinearSVC", "LinearSVR"

#: Each cause, with the tests that fail for it. docs/estimators.md lists the differences.
CAUSES = {
    "wording of an error or a warning": """
        test_negative_sample_weights_mask_all_samples test_svc_nonfinite_params
        test_negative_weights_svc_leave_just_one_label test_libsvm_convergence_warnings test_timeout
    """,
    "a private attribute": """
        test_tweak_params test_gamma_scale test_svc_raises_error_internal_representation
    """,
    "a negative weight is an error": """
        test_negative_weights_svc_leave_two_labels test_negative_weight_equal_coeffs
    """,
    "a ν for which w = 0 is an error": "test_sparse_oneclasssvm test_n_iter_libsvm",
    "a kernel of the wrong shape is an error in fit": "test_svr_errors",
    "sparse input is taken everywhere": "test_bad_input test_sparse_precomputed",
    "`dual` has no effect": "test_linearsvc_parameters",
    "`break_ties` has no effect": "test_svc_invalid_break_ties_param test_svc_ovr_tie_breaking",
    "`probability` is not deprecated, and there is no `probA_`": """
        test_probability_raises_futurewarning test_svc_nusvc_probA_probB_deprecated
    """,
    "`max_iter` counts other steps": "test_linear_svm_convergence_warnings",
    "equal models agree to rounding, not to the bit": """
        test_custom_kernel_not_array_input test_libsvm_parameters
    """,
}


class Outcomes:
    """A pytest plugin that notes how each test ended."""

    def __init__(self):
        self.passed, self.failed = [], []

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.rpartition("/")[2]
        if report.failed:
            self.failed.append(name)
        elif report.passed and report.when == "call":
            self.passed.append(name)


def cause_of(test):
    function = test.partition("::")[2].partition("[")[0]
    return next((cause for cause, names in CAUSES.items() if function in names.split()), None)


def main(arguments):
    for name in CLASSES:
        setattr(svm, name, getattr(estimators, name))
    outcomes = Outcomes()
    # Without this project's settings, which turn every warning into an error.
    settings = ["-c", os.devnull, "-p", "no:cacheprovider", "-W", "ignore", "-q", "--tb=no", "-rN"]
    pytest.main([*settings, "--pyargs", *MODULES, *arguments], plugins=[outcomes])

    causes = Counter(map(cause_of, outcomes.failed))
    unexplained = [test for test in outcomes.failed if cause_of(test) is None]
    lines = [f"{len(outcomes.passed):4} of {len(outcomes.passed) + len(outcomes.failed)} pass"]
    lines += [f"{causes[cause]:4} {cause}" for cause in CAUSES]
    lines += [f"     no known cause: {test}" for test in unexplained]
    sys.stdout.write("\n" + "\n".join(lines) + "\n")
    return int(bool(unexplained) or not outcomes.passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
