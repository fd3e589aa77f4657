"""Each method's judgement of a batch, and its standing over many batches."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from oddsift.evaluation import metrics
from oddsift.evaluation.metrics import Estimate
from oddsift.normal import Normal
from oddsift.patterns.published.methods import prepare
from oddsift.result import ScanResult
from oddsift.runtime.compiled import Flags, Floats
from oddsift.tables import Records

Curve = tuple[tuple[float, float], ...]


class Retrieval(NamedTuple):
    """How well one ranking put the group first."""

    average_precision: float
    error: float
    precisions: Floats  # at metrics.RECALLS


class Judgement(NamedTuple):
    score: float  # of the batch as a data set
    retrieval: Retrieval | None  # None for an ordinary batch


@dataclass(frozen=True)
class Standing:
    """One method's figures. If it refused the table, it has the `refusal` in their place."""

    method: str
    roc: Estimate | None = None  # area, over data sets
    average_precision: Estimate | None = None  # over records, in the batches with a group
    error: Estimate | None = None  # the share of group-ordinary pairs that are in the wrong order
    refusal: str = ""
    roc_curve: Curve = field(default=(), repr=False)  # false and true positive rate
    precision_curve: Curve = field(default=(), repr=False)  # recall and mean precision


def retrieval(group: Flags, scores: Floats) -> Retrieval:
    return Retrieval(
        metrics.average_precision(group, scores),
        1 - metrics.roc_area(group, scores),
        metrics.precisions(group, scores),
    )


def by_scan(result: ScanResult, group: Flags) -> Judgement:
    """By the scan's p-value, and by the scores behind its `ranking`."""
    found = retrieval(group, result.weigh()[1]) if group.any() else None
    return Judgement(-result.p_value, found)


def by_published(method: str, normal: Normal, batch: Records, group: Flags, seed: int) -> Judgement:
    """By the method's own score of a data set, as in the papers. That needs no replicates."""
    # Only APD counts the history's records. The others see it through the network alone.
    history = normal.reference.take(slice(None if method == "apd" else 0))
    pool = Records.concat([history, batch])
    own = np.arange(len(pool)) < len(history)
    finding = prepare(method, normal, pool, own, seed=seed)(np.flatnonzero(~own))
    places = np.argsort(finding.order).astype(float)
    return Judgement(finding.score, retrieval(group, -places) if group.any() else None)


def standing(method: str, judgements: Sequence[Judgement]) -> Standing:
    """Needs an ordinary batch and a batch with a group, at least."""
    marked = np.array([judgement.retrieval is not None for judgement in judgements])
    scores = np.array([judgement.score for judgement in judgements])
    found = [judgement.retrieval for judgement in judgements if judgement.retrieval]
    averages, errors, precisions = map(np.array, zip(*found, strict=True))
    return Standing(
        method,
        roc=metrics.area_estimate(marked, scores),
        average_precision=metrics.mean_estimate(averages),
        error=metrics.mean_estimate(errors),
        roc_curve=_curve(*metrics.roc_curve(marked, scores)),
        precision_curve=_curve(metrics.RECALLS, precisions.mean(axis=0)),
    )


def _curve(across: Floats, up: Floats) -> Curve:
    return tuple(zip(across.round(4).tolist(), up.round(4).tolist(), strict=True))
