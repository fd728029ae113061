"""Models that keep their scaling, coding and labels, and can be saved. See docs/models.md."""

from svmqp.models.model import Model
from svmqp.models.training import train

__all__ = ["Model", "train"]
