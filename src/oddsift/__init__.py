"""Which records to look at first, which groups form a pattern, why, and how sure that is."""

from importlib import import_module
from typing import TYPE_CHECKING

from oddsift.runtime.messages import InputError

if TYPE_CHECKING:
    from oddsift.evaluation.run import evaluate
    from oddsift.evaluation.summary import Evaluation
    from oddsift.lists.watch import Entry, Watch
    from oddsift.model import Model, fit, load, rank
    from oddsift.monitoring.monitor import monitor
    from oddsift.monitoring.timeline import MonitorResult
    from oddsift.patterns.pattern import Pattern
    from oddsift.patterns.published.scan import subset_scan
    from oddsift.result import ScanResult
    from oddsift.review import Question, Review

# Imported on first use, so that `oddsift --help` need not wait for Numba and Polars.
_HOMES = {
    "Entry": "lists.watch",
    "Evaluation": "evaluation.summary",
    "Model": "model",
    "MonitorResult": "monitoring.timeline",
    "Pattern": "patterns.pattern",
    "Question": "review",
    "Review": "review",
    "ScanResult": "result",
    "Watch": "lists.watch",
    "evaluate": "evaluation.run",
    "fit": "model",
    "load": "model",
    "monitor": "monitoring.monitor",
    "rank": "model",
    "subset_scan": "patterns.published.scan",
}

__all__ = [
    "Entry",
    "Evaluation",
    "InputError",
    "Model",
    "MonitorResult",
    "Pattern",
    "Question",
    "Review",
    "ScanResult",
    "Watch",
    "evaluate",
    "fit",
    "load",
    "monitor",
    "rank",
    "subset_scan",
]


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'oddsift' has no attribute {name!r}")
        return getattr(import_module(f"oddsift.{_HOMES[name]}"), name)
