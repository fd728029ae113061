"""An instance of each public class, and of each class whose instances a public result holds."""

import numpy as np
import pandas as pd
from sklearn import svm

import svmqp
from svmqp import backends, estimators, models, scorecard
from svmqp import formulations as fm

X = np.array([[0, 1], [1, 0], [2, 2], [3, 1], [4, 3], [6, 2], [7, 5], [9, 4], [5, 9], [6, 8.0]])
SIGNS = np.array([-1, -1, -1, 1, -1, 1, 1, 1, 1, 1])
THREE_CLASSES = np.array([0, 0, 0, 1, 0, 1, 1, 1, 2, 2])
DATA = svmqp.Dataset(X, SIGNS)


class Mine(svmqp.Formulation):
    def build(self, data):
        return fm.Classification().build(data)


class Recorder(backends.Backend):
    """Keeps its task, and answers with w = 0."""

    def answers(self, task):
        self.task = task
        yield backends.Answer(dual_coef=np.zeros(len(task.data)))


def public_objects(folder):
    """By the headings of attributes.txt."""
    return _inputs() | _backends() | _results() | _proofs() | _estimators() | _scorecards(folder)


def _inputs():
    primals = [fm.get(label) for label in ("C", "R", "R'", "R''", "C'", "nuC", "nuR", "O")]
    kernels = [svmqp.Linear(), svmqp.Polynomial(), svmqp.RBF(), svmqp.Precomputed()]
    return {
        "Dataset": DATA,
        **{type(each).__name__: each for each in kernels + primals},
        **{f"{type(primal).__name__}.dual()": primal.dual() for primal in primals},
        "Formulation": Mine(),
        "Formulation.statement()": fm.Classification().statement(),
        "Program": fm.Classification().build(DATA),
        "Map": fm.Map(fm.Classification(), fm.Classification()),
        "Point": fm.Point({}, {}, 0.0),
    }


def _backends():
    recorder = Recorder()
    svmqp.solve(fm.Classification(), DATA, backend=recorder)
    return {
        "Backend": Recorder(),
        "CvxpyBackend": backends.get("clarabel"),
        "Task": recorder.task,
        "Task.band": recorder.task.band,
        "Answer": backends.Answer(),
    }


def _results():
    svc = svmqp.solve(fm.Classification(), DATA)
    comparison = svmqp.compare(svc, svmqp.solve(fm.Classification().as_regression(0.9), DATA))
    study = svmqp.study(DATA, backends="native", prove=True)
    several = svmqp.study(svmqp.Dataset(X, THREE_CLASSES), backends="native")
    path = svmqp.epsilon_path(DATA, held_out=DATA)
    return {
        "Solution": svc,
        "Solution.summary()": svc.summary(),
        "Threshold": svmqp.threshold(svc),
        "NuThreshold": svmqp.threshold(svmqp.solve(fm.NuClassification(0.5), DATA)),
        "Comparison": comparison,
        "Comparison.rows[0]": comparison.rows[0],
        "Study": study,
        "Study.checks[0]": study.checks[0],
        "Study.bounds": study.bounds,
        "Study.proof": study.proof,
        "Study.subproblems[0]": several.subproblems[0],
        "EpsilonPath": path,
        "CostPath": svmqp.cost_path(DATA, 10),
        "Event": path.events[0],
        "Validation": path.validation,
        "Model": models.train("iris"),
    }


def _proofs():
    certificate = svmqp.certify(svmqp.solve(fm.Classification(), DATA))
    return {
        "Certificate": certificate,
        "ExactSolution": svmqp.solve_exact(fm.Classification(), DATA),
        "Audit": svmqp.audit(svm.SVC(kernel="linear").fit(X, SIGNS), X, SIGNS),
    }


def _estimators():
    table = pd.DataFrame(X, columns=["first", "second"])
    unfitted = [
        estimators.SVC(kernel="linear", probability=True, random_state=0),
        estimators.NuSVC(nu=0.5, kernel="linear", probability=True, random_state=0),
        estimators.SVR(kernel="linear"),
        estimators.NuSVR(kernel="linear"),
        estimators.OneClassSVM(kernel="linear"),
    ]
    return {type(each).__name__: each.fit(table, SIGNS) for each in unfitted}


def _scorecards(folder):
    def run(**options):
        return scorecard.run(
            DATA, fm.Classification(), backends="libsvm", tols=1e-8, options=options, isolate=False
        )

    card = run()
    card.save(folder / "baseline.json")
    check = run(max_iter=1).against(folder / "baseline.json")
    return {
        "Case": scorecard.cases()[0],
        "Scorecard": card,
        "BaselineCheck": check,
        "BaselineCheck.regressions[0]": check.regressions[0],
    }


def public_tables(objects):
    """By the headings of columns.txt."""
    tables = {
        f"{name}.to_frame()": each.to_frame()
        for name, each in objects.items()
        if hasattr(each, "to_frame")
    }
    formulations = [fm.Regression(), fm.NuClassification()]
    return tables | {"sweep()": svmqp.sweep(formulations, DATA, isolate=False)}


def write_files(folder):
    """The files that the commands of json_keys.txt read."""
    for name, y in (("two", SIGNS), ("three", THREE_CLASSES), ("real", X[:, 0] / 3 + SIGNS)):
        pd.DataFrame({"first": X[:, 0], "second": X[:, 1], "y": y}).to_csv(
            folder / f"{name}.csv", index=False
        )
    models.train(folder / "two.csv").save(folder / "classifier.json")
    models.train(folder / "real.csv").save(folder / "regressor.json")
    card = scorecard.run(backends="libsvm", tols=1e-8, isolate=False)
    card.save(folder / "quick.json")
