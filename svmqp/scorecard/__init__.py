"""What each backend really delivers at each tolerance, and whether that has got worse."""

from svmqp.scorecard.baseline import BaselineCheck
from svmqp.scorecard.card import Scorecard
from svmqp.scorecard.scoring import run
from svmqp.scorecard.suite import Case, cases

__all__ = ["BaselineCheck", "Case", "Scorecard", "cases", "run"]
