"""What programs may rely on. A name or a flag may be added here, and never taken away."""

import importlib

import pytest
import typer

from svmqp.cli import app

NAMES = {
    "svmqp": """
        Atlas Audit Certificate Comparison CostPath Dataset EpsilonPath ExactSolution Formulation
        InputError Linear Loss Match MatchAlong NativeSolver Notice NuThreshold Polynomial
        Precomputed Program RBF Solution Study Terms Threshold atlas audit backends certify compare
        cost_path epsilon_path formulations load match match_along solve solve_exact study sweep
        threshold
    """,
    "svmqp.formulations": """
        LABELS NU_LABELS Classification Map NuClassification NuRegression OneClass Point Regression
        ScaledClassification ScaledRegression SignedRegression find_map get
        CrammerSinger ElasticNetClassification ElasticNetRegression EnclosingBall
        HuberClassification HuberRegression LeastSquaresClassification NoInterceptClassification
        NormPenaltyClassification PinballClassification QuantileRegression ReducedHulls
        classifier_as_regression shifted_copies squared_as_hard_margin
    """,
    "svmqp.backends": """
        NAMES Answer Backend CvxpyBackend Task get installed
    """,
    "svmqp.estimators": """
        SVC SVR FormulationClassifier FormulationRegressor LinearSVC LinearSVR NuSVC NuSVR
        OneClassSVM
    """,
    "svmqp.models": """
        Model train
    """,
    "svmqp.paths": """
        CostPath EpsilonPath Event SolutionPath Validation cost_path epsilon_path
    """,
    "svmqp.plots": """
        accuracy atlas boundary distance errors fit margins matches panels path regions stability
    """,
    "svmqp.proofs": """
        Audit Certificate ExactSolution Shortfall audit certify solve_exact
    """,
    "svmqp.scorecard": """
        BaselineCheck Case Scorecard cases run
    """,
    "svmqp.testing": """
        assert_corresponds assert_no_regression assert_optimal
    """,
}
FLAGS = {
    "compare": """
        --C -C --epsilon --slack --nu --multiclass --kernel --gamma --degree --coef0 --backend --tol
        --time-limit --header --delimiter --decimal --encoding --sheet --index-base --label
        --positive --drop --categorical --missing --scale --prove --json --html
    """,
    "atlas": """
        --C -C --kernel --gamma --degree --coef0 --backend --tol --time-limit --header --delimiter
        --decimal --encoding --sheet --index-base --label --positive --drop --categorical --missing
        --scale --json --html
    """,
    "solve": """
        --C -C --epsilon --nu --slack --kernel --gamma --degree --coef0 --backend --tol --time-limit
        --set
        --header --delimiter --decimal --encoding --sheet --index-base --label --positive --drop
        --categorical --missing --scale --json
    """,
    "show": """
        --C -C --epsilon --nu --slack --set --kernel --gamma --degree --coef0 --header --delimiter
        --decimal --encoding --sheet --index-base --label --positive --drop --categorical --missing
        --scale
    """,
    "match": """
        --C -C --epsilon --nu --slack --set --find --along --second --kernel --gamma --degree
        --coef0 --backend --tol --header --delimiter --decimal --encoding --sheet --index-base
        --label --positive --drop --categorical --missing --scale --json
    """,
    "path": """
        --C -C --slack --C-max --held-out --seed --kernel --gamma --degree --coef0 --tol
        --time-limit --header --delimiter --decimal --encoding --sheet --index-base --label
        --positive --drop --categorical --missing --scale --plot --json
    """,
    "train": """
        --output -o --export-libsvm --task --C -C --epsilon --nu --slack --multiclass --class-weight
        --kernel --gamma --degree --coef0 --cv --search --seed --backend --tol --time-limit --n-jobs
        --header --delimiter --decimal --encoding --sheet --index-base --label --positive --drop
        --categorical --missing --scale --json --formulation --set --probability
    """,
    "predict": """
        --output -o --decision-values --header --delimiter --decimal --encoding --sheet --index-base
        --label --drop --missing --json --probability
    """,
    "scorecard": """
        --suite --backend --tol --option --accuracy --time-limit --n-jobs --save --baseline --margin
        --C -C --epsilon --slack --kernel --gamma --degree --coef0 --header --delimiter --decimal
        --encoding --sheet --index-base --label --positive --drop --categorical --missing --scale
        --json --html --formulation --nu --set
    """,
}


@pytest.mark.parametrize("name", NAMES)
def test_a_module_exports_these_names(name):
    module = importlib.import_module(name)
    assert sorted(module.__all__) == sorted(NAMES[name].split())
    assert all(getattr(module, each).__doc__ for each in module.__all__)


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_takes_these_flags(name):
    parameters = typer.main.get_command(app).commands[name].params
    flags = {flag for parameter in parameters for flag in parameter.opts if flag.startswith("-")}
    assert flags == set(FLAGS[name].split())
