"""duda says how far a text classifier can be trusted.

The `duda` command does all the work. This package starts it, and hands back its results as Polars frames.
"""

from importlib.metadata import version

from ._arrays import Rule, label_issues, rule
from ._bundle import Bundle
from ._errors import DudaError, DudaWarning, InputError
from ._estimate import estimate
from ._pipelines import GateError, run, study
from ._run import Answer, Run

__version__ = version("duda")
__all__ = [
    "Answer",
    "Bundle",
    "DudaError",
    "DudaWarning",
    "GateError",
    "InputError",
    "Rule",
    "Run",
    "estimate",
    "label_issues",
    "rule",
    "run",
    "study",
]
