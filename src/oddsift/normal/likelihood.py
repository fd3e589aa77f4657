"""The likelihood of every cell of a table, from the network packed into flat arrays."""

from typing import NamedTuple

import numpy as np

from oddsift.normal.density import GRID_CELLS, near_counts, place
from oddsift.normal.gains import smoothed_share
from oddsift.normal.network import Network, Node
from oddsift.normal.structure import MAX_PARENTS
from oddsift.runtime import workers
from oddsift.runtime.compiled import Floats, Ints, kernel
from oddsift.tables import Records
from oddsift.tables.keys import START_KEY, KeyIndex, extended_key, row_keys, slot_of

# The fields of a row of `Lookup.layout`; the parents follow them.
_SLOTS_AT, _SLOT_MASK, _MARGINAL_AT, _ARITY, _NUMBER, _PARENT_COUNT, _PARENTS_AT = range(7)
_BLOCK_ROWS = 4096


class Cells(NamedTuple):
    """Logarithms, columns by rows. Their sum is log P(value | parents)."""

    marginal: Floats  # of the value alone; for a number, the share of the history near it
    dependence: Floats  # how much likelier the parents make it


class Lookup(NamedTuple):
    """Row 0 of `dependence` and `marginal` serves new records; row 1 leaves a record out."""

    layout: Ints
    slots: Ints
    dependence: Floats
    marginal: Floats
    axes: Floats


def _dependence_table(node: Node, value_counts: Floats) -> tuple[Ints, Floats]:
    """Slots for each seen (parents, value), and for each seen parents with any other value."""
    if not node.parents:
        return np.zeros(1, np.uint64), np.zeros((2, 1))
    cells, parent_keys = node.counts, row_keys(node.counts.combinations[:-1])
    parents = KeyIndex(parent_keys)
    parent_counts = np.bincount(parents.groups, cells.counts).astype(np.float64, copy=False)
    left_out = np.array([[0.0], [1.0]])

    def less_own(counts: Floats) -> Floats:
        rest: Floats = np.maximum(counts - left_out, 0.0)
        return rest

    of_value = less_own(value_counts[cells.combinations[-1]])
    share = smoothed_share(of_value, value_counts.sum(), len(value_counts) - 1)
    of_parents = less_own(parent_counts[parents.groups])
    seen = (less_own(cells.counts) / share + node.strength) / (of_parents + node.strength)
    unseen = node.strength / (less_own(parent_counts) + node.strength)
    index = KeyIndex(np.concatenate([row_keys(cells.combinations), parent_keys[parents.firsts]]))
    by_key = np.log(np.hstack([seen, unseen]))[:, index.firsts]
    return index.slots, np.where(index.slot_groups >= 0, by_key[:, index.slot_groups], 0.0)


def pack(network: Network, reference: Records) -> Lookup:
    """Lay out `network`, with densities from the numbers of `reference`, for `fill_cells`."""
    schema = reference.schema
    densities = workers.each(near_counts, reference.numbers)
    number_of = {column: index for index, column in enumerate(schema.numeric)}
    layout = np.zeros((len(network.nodes), _PARENTS_AT + MAX_PARENTS), np.int64)
    slots, dependence, marginal = [], [], []
    slots_at = marginal_at = 0
    for node in network.nodes:
        arity = max(schema.columns[node.column].arity, node.counts.combinations[-1].max() + 1)
        number = number_of.get(node.column, -1)
        counts = node.value_counts(arity)
        keys, values = _dependence_table(node, counts)
        total, states = counts.sum(), arity
        if number >= 0:
            missing = np.isnan(reference.numbers[number]).sum()
            counts, total, states = np.append(densities[number][1], missing), len(reference), 1
        fields = [slots_at, len(keys) - 1, marginal_at, arity, number, len(node.parents)]
        layout[node.column, : _PARENTS_AT + len(node.parents)] = [*fields, *node.parents]
        both = np.array([counts, np.maximum(counts - 1, 0)])
        marginal.append(np.log(smoothed_share(both, total, states)))
        slots.append(keys)
        dependence.append(values)
        slots_at, marginal_at = slots_at + len(keys), marginal_at + len(counts)
    return Lookup(
        layout,
        np.concatenate(slots),
        np.hstack(dependence).astype(np.float32, order="C"),
        np.hstack(marginal).astype(np.float32, order="C"),
        np.array([axis for axis, _ in densities], np.float64).reshape(-1, 5),
    )


@kernel
def fill_cells(
    lookup: Lookup, codes: Ints, numbers: Floats, own: int, span: tuple[int, int], cells: Cells
) -> None:
    """Write the rows in `span` to the same places of `cells`. `own` is 1 to leave each one out."""
    start, stop = span
    keys = np.empty(stop - start, np.uint64)
    marginal, dependence, slots = lookup.marginal[own], lookup.dependence[own], lookup.slots
    for column in range(len(lookup.layout)):
        fields = lookup.layout[column]
        values, written = codes[column, start:stop], cells.marginal[column, start:stop]
        table, arity, number = marginal[fields[_MARGINAL_AT] :], fields[_ARITY], fields[_NUMBER]
        if number < 0:
            for row in range(len(keys)):
                written[row] = table[np.uint64(min(values[row], arity))]
        else:
            for row in range(len(keys)):
                cell, penalty = GRID_CELLS, 0.0
                if values[row] != 0:
                    cell, penalty = place(lookup.axes, number, numbers[number, start + row])
                written[row] = table[cell] + penalty
        for row in range(len(keys)):
            keys[row] = START_KEY
        for parent in fields[_PARENTS_AT : _PARENTS_AT + fields[_PARENT_COUNT]]:
            parent_values = codes[parent, start:stop]
            for row in range(len(keys)):
                keys[row] = extended_key(keys[row], parent_values[row])
        offset, mask = fields[_SLOTS_AT], fields[_SLOT_MASK]
        written = cells.dependence[column, start:stop]
        for row in range(len(keys)):
            slot = slot_of(slots, offset, mask, extended_key(keys[row], values[row]))
            if slots[slot] == 0:
                slot = slot_of(slots, offset, mask, keys[row])
            written[row] = dependence[slot]


def cells_of(lookup: Lookup, records: Records, own: bool) -> Cells:
    shape = (len(lookup.layout), len(records))
    cells = Cells(np.empty(shape, np.float32), np.empty(shape, np.float32))
    workers.each(
        lambda span: fill_cells(lookup, records.codes, records.numbers, int(own), span, cells),
        workers.spans(len(records), _BLOCK_ROWS),
    )
    return cells
