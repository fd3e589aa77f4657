"""From the columns' parts of a score to a sentence."""

import numpy as np
from numpy.typing import NDArray

from oddsift.lists.reasons import conditions
from oddsift.lists.reasons.rarity import Rarities
from oddsift.ranking.batch import Parts
from oddsift.ranking.calibration import Calibration
from oddsift.runtime.compiled import Flags, Floats, Ints
from oddsift.tables import Records
from oddsift.tables.text import briefly

Texts = NDArray[np.object_]

ORDINARY = "nothing unusual on its own"
# A record stands out if it ties or beats the history's strangest tenth, unless many tie there.
_STRANGEST, _WITH_TIES = 0.1, 0.3
_CANDIDATES = 4  # the columns with the greatest parts, among which two causes are sought
_MINOR = 0.3  # a cause with less than this share of the greatest one's part is not told
_NOTABLE_LIKENESS = 0.5  # in log odds
_ALIKE = "it is like records that were judged interesting"
_COMBINATION = "no one value stands out, but together they do"
JOINT = ". Also, "


def standing_out(calibration: Calibration, scores: Floats) -> Flags:
    reference = calibration.reference
    strangest, with_ties = (
        reference[int(-s * len(reference)) - 1] for s in (_STRANGEST, _WITH_TIES)
    )
    return np.asarray((scores >= strangest) & (scores > with_ties))


def novel(records: Records, columns: Ints) -> Flags:
    """`columns` by rows: which values are new, or are numbers beyond the history's range."""
    schema, found = records.schema, np.zeros((len(columns), len(records)), bool)
    for flags, index in zip(found, columns, strict=True):
        column = schema.columns[index]
        if index in schema.numeric:
            numbers = records.numbers[schema.numeric.index(index)]
            flags[:] = (numbers < column.low) | (numbers > column.high)
        else:
            flags[:] = records.codes[index] >= column.arity
    return found


def reasons(rarities: Rarities, records: Records, parts: Floats) -> Texts:
    """The one or two leading causes. `parts` is modelled columns by rows."""
    first, second = _causes(rarities, records, parts)
    return _joined(_or_combination(first, records, parts), second)


def reasons_in_batch(rarities: Rarities, records: Records, evidence: Parts, surges: Texts) -> Texts:
    """As `reasons`, but a surge or a likeness takes a place if its part is not minor."""
    parts = evidence.alone + evidence.batch + evidence.taught
    first, second = _causes(rarities, records, parts)
    familiar = ~novel(records, rarities.normal.flaggable).any(axis=0)
    alone, batch, taught = (part.sum(axis=0) for part in evidence)
    likenesses = np.full(len(records), "", object)
    alike = np.flatnonzero(taught > _NOTABLE_LIKENESS)
    likenesses[alike] = _naming(_ALIKE, records, evidence.taught, alike)
    for texts, part, rival in (surges, batch, alone), (likenesses, taught, np.fmax(alone, batch)):
        told = (texts != "") & ((part > _MINOR * rival) | (first == ""))
        leads = told & (((part > rival) & familiar) | (first == ""))
        second[told] = texts[told]
        first[leads], second[leads] = texts[leads], first[leads]
    return _joined(_or_combination(first, records, parts), second)


def after_new_contexts(texts: Texts, records: Records) -> Texts:
    """A new user has no habits to be judged by, which may be all that is odd in a record."""
    for index, column in enumerate(records.schema.columns[: records.schema.modelled]):
        if column.context and not column.derived:
            for row in np.flatnonzero(records.codes[index] >= column.arity).tolist():
                subject = f"{column.name} = {_value(records, index, row)}"
                texts[row] = (
                    f"{subject} is new, so it is judged by others' habits{JOINT}{texts[row]}"
                )
    return texts


def _causes(rarities: Rarities, records: Records, parts: Floats) -> tuple[Texts, Texts]:
    """Each record's first and second cause that the history's counts bear out, or else ""."""
    flaggable, everyone = rarities.normal.flaggable, np.arange(len(records))
    left = parts[flaggable]
    causes, found = np.full((2, len(records)), "", object), np.zeros(len(records), np.int64)
    least = np.maximum(_MINOR * left.max(axis=0), 0)
    # A value that the history never held is always told. It leads, unless its part is minor.
    fresh, greatest = novel(records, flaggable), np.maximum(left.max(axis=0), 1e-9)
    left = np.where(fresh, np.where(left > least, left + greatest, 0.999 * greatest), left)
    for turn in range(min(_CANDIDATES, len(flaggable))):
        places = left.argmax(axis=0)
        wanted = np.flatnonzero((found < 2) & ((left[places, everyone] > least) | (turn == 0)))
        left[places, everyone] = -np.inf
        for place in np.unique(places[wanted]):
            rows = wanted[places[wanted] == place]
            distinct, which = rarities.of(int(flaggable[place]), records.take(rows))
            texts = np.array([rarity.reason for rarity in distinct], object)[which]
            causes[found[rows], rows] = texts
            found[rows] += texts != ""
    return causes[0], causes[1]


def _or_combination(causes: Texts, records: Records, parts: Floats) -> Texts:
    rows = np.flatnonzero(causes == "")
    causes[rows] = _naming(_COMBINATION, records, parts, rows)
    return causes


def _naming(claim: str, records: Records, parts: Floats, rows: Ints) -> list[str]:
    """For each of `rows`, `claim` and the values that have the greatest parts."""
    leading, texts = np.argsort(-parts[:, rows], axis=0, kind="stable")[:2].T, []
    for row, columns in zip(rows.tolist(), leading.tolist(), strict=True):
        named = " and ".join(
            f"{records.schema.columns[column].name} = {_value(records, column, row)}"
            for column in columns
            if parts[column, row] > 0
        )
        texts.append(f"{claim}, most of all in {named}" if named else claim)
    return texts


def _value(records: Records, column: int, row: int) -> str:
    code, numeric = records.codes[column, row], records.schema.numeric
    if code and column in numeric:
        return briefly(records.numbers[numeric.index(column), row])
    return conditions.label(records, column, code)


def _joined(first: Texts, second: Texts) -> Texts:
    both = second != ""
    first[both] += JOINT + second[both]
    return first
