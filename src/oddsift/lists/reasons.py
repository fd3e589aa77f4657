"""From the columns' parts of a score to a sentence."""

import numpy as np
from numpy.typing import NDArray

from oddsift.lists import wording
from oddsift.lists.facts import Facts
from oddsift.lists.surges import members_of
from oddsift.ranking.calibration import Calibration
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records

Texts = NDArray[np.object_]

ORDINARY = "nothing unusual on its own"
# A record stands out if it ties or beats the history's strangest tenth, unless many tie there.
_STRANGEST, _WITH_TIES = 0.1, 0.3
_CANDIDATES = 4  # the columns with the greatest parts, among which two causes are sought
_MINOR = 0.3  # a cause with less than this share of the greatest one's part is not told
_JOINT = ". Also, "


def standing_out(calibration: Calibration, scores: Floats) -> Flags:
    reference = calibration.reference
    strangest, with_ties = (
        reference[int(-s * len(reference)) - 1] for s in (_STRANGEST, _WITH_TIES)
    )
    return np.asarray((scores >= strangest) & (scores > with_ties))


def novel(records: Records, columns: Ints) -> Flags:
    """Which records hold, in one of `columns`, a new value or a number beyond the history's."""
    schema, found = records.schema, np.zeros(len(records), bool)
    for index in columns:
        column = schema.columns[index]
        if index in schema.numeric:
            numbers = records.numbers[schema.numeric.index(index)]
            found |= (numbers < column.low) | (numbers > column.high)
        else:
            found |= records.codes[index] >= column.arity
    return found


def reasons(facts: Facts, records: Records, parts: Floats) -> Texts:
    """The one or two leading causes. `parts` is modelled columns by rows."""
    first, second = _causes(facts, records, parts)
    return _joined(_or_combination(first, records, parts), second)


def reasons_in_batch(
    facts: Facts, records: Records, alone: Floats, batch: Floats, surges: Texts
) -> Texts:
    """As `reasons`, but a surge takes a place if the batch's part of the score is not minor."""
    first, second = _causes(facts, records, alone)
    of_alone, of_batch = alone.sum(axis=0), batch.sum(axis=0)
    surging = (surges != "") & (of_batch > _MINOR * of_alone)
    leads = surging & ((of_batch > of_alone) | (first == ""))
    second[surging] = surges[surging]
    first[leads], second[leads] = surges[leads], first[leads]
    return _joined(_or_combination(first, records, alone + batch), second)


def _causes(facts: Facts, records: Records, parts: Floats) -> tuple[Texts, Texts]:
    """Each record's first and second cause that the history's counts bear out, or else ""."""
    flaggable, everyone = facts.normal.flaggable, np.arange(len(records))
    left = parts[flaggable]
    causes, found = np.full((2, len(records)), "", object), np.zeros(len(records), np.int64)
    least = np.maximum(_MINOR * left.max(axis=0), 0)
    for turn in range(min(_CANDIDATES, len(flaggable))):
        places = left.argmax(axis=0)
        wanted = np.flatnonzero((found < 2) & ((left[places, everyone] > least) | (turn == 0)))
        left[places, everyone] = -np.inf
        for members in members_of(places[wanted]):
            rows = wanted[members]
            distinct, which = facts.of(int(flaggable[places[rows[0]]]), records.take(rows))
            texts = np.array([fact.reason for fact in distinct], object)[which]
            causes[found[rows], rows] = texts
            found[rows] += texts != ""
    return causes[0], causes[1]


def _or_combination(causes: Texts, records: Records, parts: Floats) -> Texts:
    """Where no value is rare by itself, name those with the greatest parts."""
    schema = records.schema
    rows = np.flatnonzero(causes == "")
    leading = np.argsort(-parts[:, rows], axis=0, kind="stable")[:2].T
    for row, columns in zip(rows.tolist(), leading.tolist(), strict=True):
        named = [
            f"{schema.columns[column].name} = {_value(records, column, row)}"
            for column in columns
            if parts[column, row] > 0
        ]
        most = f", most of all in {' and '.join(named)}" if named else ""
        causes[row] = f"no value is rare, but the record is unlike most in the history{most}"
    return causes


def _value(records: Records, column: int, row: int) -> str:
    code, numeric = records.codes[column, row], records.schema.numeric
    if code and column in numeric:
        return wording.number(records.numbers[numeric.index(column), row])
    return wording.label(records, column, code)


def _joined(first: Texts, second: Texts) -> Texts:
    both = second != ""
    first[both] += _JOINT + second[both]
    return first
