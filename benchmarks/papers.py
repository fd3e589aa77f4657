"""The experiments of the two sources, with the default beside the published methods.

Prints the tables of docs/experiments.md and writes its plots.
"""

import argparse
import logging
import time
from collections import defaultdict
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

import oddsift
from oddsift.detectors import (
    INDEPENDENCE,
    UNIFORM,
    Frequentist,
    KOrdered,
    Projected,
    search_subsets,
)
from oddsift.evaluation import contest, metrics
from oddsift.evaluation.experiments import crossed_columns, independent_columns
from oddsift.evaluation.outbreak import Batch, Town
from oddsift.patterns.published.methods import METHODS
from oddsift.report.html import chart
from oddsift.report.text_evaluation import with_interval
from oddsift.runtime import workers

NAMES = ["default", *METHODS]
RELEVANT = ["A1", "A2"]
HISTORY_ROWS, PAPER_ROWS = (100, 300, 1_000, 3_000, 10_000), 1_000
BATCH_ROWS = (1_000, 2_000, 4_000, 8_000, 16_000, 64_000)
CASES, DISGUISED = (5, 10, 20), (0.5, 0.75, 1.0)


def print_table(title, headings, rows):
    print(f"\n{title}\n")
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(row), "|", flush=True)


def save(folder, name, svg):
    """A file of its own needs a namespace, a size and a ground that suits its text."""
    opening = '<svg xmlns="http://www.w3.org/2000/svg" width="440" font-family="sans-serif" '
    head, body = str(svg).strip().removeprefix("<svg ").split(">", 1)
    ground = '<rect width="100%" height="100%" fill="#fff"/>'
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.svg").write_text(f'{opening}color="#333" {head}>{ground}{body}\n')


def paper_detectors(surrogate):
    on_relevant = Projected(RELEVANT, surrogate)
    return {
        f"A1, A2, {surrogate.value}": on_relevant,
        f"2-ordered, {surrogate.value}": KOrdered([Frequentist(surrogate), on_relevant]),
    }


def prioritization(name, experiment, measures, options):
    """Errors are exact, over all 100,000 records, so only the history is drawn."""
    detectors = {"default": None, "naive": Frequentist(), **paper_detectors(UNIFORM)}
    plotted = list(detectors)[:3]
    detectors |= paper_detectors(INDEPENDENCE) if "M5" in measures else {}
    rng, space, errors = np.random.default_rng(options.seed), experiment.space(), defaultdict(list)
    chosen = dict.fromkeys(measures, 0)
    for rows in HISTORY_ROWS:
        for _ in range(options.histories if rows == PAPER_ROWS else 3):
            history = experiment.history(rows, rng)
            for label in detectors if rows == PAPER_ROWS else plotted:
                scores = oddsift.fit(history, detector=detectors[label]).score(space)["score"]
                errors[label, rows].append(experiment.error(scores.to_numpy()))
            for measure in measures if rows == PAPER_ROWS else ():
                best = search_subsets(history, measure, sizes=range(1, 6))["columns"][0]
                chosen[measure] += best.to_list() == RELEVANT
    optimal = experiment.optimal_error
    lines = [
        [label, with_interval(metrics.mean_estimate(np.array(errors[label, PAPER_ROWS])))]
        for label in detectors
    ]
    counts = ", ".join(f"by {measure} in {count}" for measure, count in chosen.items())
    title = f"{name}: of {options.histories} histories, A1, A2 is the best subset {counts}"
    print_table(title, ["Detector", "Error, %"], [["optimal", f"{100 * optimal:.3f}"], *lines])
    series = {label: [(n, np.mean(errors[label, n])) for n in HISTORY_ROWS] for label in plotted}
    series["optimal"] = [(n, optimal) for n in HISTORY_ROWS]
    ticks = np.linspace(0.3 if optimal > 0.3 else 0, 0.55 if optimal > 0.3 else 0.5, 6)
    up = chart.Axis("Prioritization error", {tick: f"{tick:.0%}" for tick in ticks})
    across = chart.counts("Records in the history", HISTORY_ROWS)
    save(options.images, name, chart.lines(across, up, series))


def experiments(options):
    prioritization("experiment-1", independent_columns(), ["M1"], options)
    prioritization("experiment-2", crossed_columns(), ["M1", "M5"], options)


@cache
def town_and_model(seed):
    town = Town(seed)
    return town, oddsift.fit(town.history())


def judged(model, batch):
    """The default goes through the public interface, at its default settings."""
    result, found = model.scan(batch.visits), None
    if batch.infected.any():
        places = np.argsort(result.ranking["row"].to_numpy()).astype(float)
        found = contest.retrieval(batch.infected, -places)
    published = {
        method: contest.by_published(method, result.normal, result.records, batch.infected, 0)
        for method in METHODS
    }
    return {"default": contest.Judgement(-result.p_value, found), **published}


@cache
def judged_batches(seed, count, release):
    town, model = town_and_model(seed)
    return workers.each(lambda number: judged(model, town.batch(number, release)), range(count))


def standings(judgements):
    return [contest.standing(name, [entry[name] for entry in judgements]) for name in NAMES]


def outbreak(options):
    quiet, struck = (judged_batches(options.seed, options.batches, r) for r in (False, True))
    found = standings(quiet + struck)
    alerts = [sum(-entry["default"].score <= 0.05 for entry in part) for part in (quiet, struck)]
    print_table(
        f"outbreak: the default alerts on {alerts[0]} of {len(quiet)} ordinary batches "
        f"and {alerts[1]} of {len(struck)} releases",
        ["Method", "ROC", "PR", "Error"],
        [[s.method, *map(with_interval, (s.roc, s.average_precision, s.error))] for s in found],
    )
    save(options.images, "outbreak-roc", chart.roc(found))
    save(options.images, "outbreak-precision", chart.precision(found))


def thinned(cases, batch, rng):
    """With only so many of the release's cases."""
    kept = ~batch.infected
    kept[rng.permutation(np.flatnonzero(batch.infected))[:cases]] = True
    return Batch(batch.visits.filter(kept), batch.infected[kept])


def disguised(share, batch, rng):
    """A share of the cases take the complaints of the batch's ordinary respiratory visits."""
    respiratory = (batch.visits["prodrome"] == "respiratory").to_numpy()
    hidden = batch.infected & (rng.random(len(respiratory)) < share)
    sources = np.arange(len(hidden))
    sources[hidden] = rng.choice(np.flatnonzero(respiratory & ~batch.infected), hidden.sum())
    visits = batch.visits.with_columns(batch.visits["complaint"].gather(sources))
    return Batch(visits, batch.infected)


def weakened(name, weaken, amounts, across, options):
    town, model = town_and_model(options.seed)
    quiet = judged_batches(options.seed, options.batches, False)

    def judge(amount, number):
        rng = np.random.default_rng([options.seed, number])
        return judged(model, weaken(amount, town.batch(number, True), rng))

    numbers = range(max(options.batches * 2 // 5, 1))
    found = [standings(quiet + workers.each(partial(judge, a), numbers)) for a in amounts]
    by_method = dict(zip(NAMES, zip(*found, strict=True), strict=True))
    print_table(
        f"{name}: ROC / PR on {len(numbers)} releases each. {across.title}:",
        ["Method", *across.ticks.values()],
        [
            [method, *(f"{s.roc.value:.0%} / {s.average_precision.value:.0%}" for s in line)]
            for method, line in by_method.items()
        ],
    )
    series = {
        method: [(amount, s.roc.value) for amount, s in zip(amounts, line, strict=True)]
        for method, line in by_method.items()
    }
    up = chart.Axis("ROC area", {tick: f"{tick:.0%}" for tick in (0.25, 0.5, 0.75, 1)})
    save(options.images, name, chart.lines(across, up, series))


def weaker(options):
    weakened("smaller", thinned, CASES, chart.counts("Cases, at most", CASES), options)
    shares = chart.Axis("Cases given an ordinary complaint", {s: f"{s:.0%}" for s in DISGUISED})
    weakened("subtler", disguised, DISGUISED, shares, options)


def seconds(model, method, visits):
    """Processor time, over all threads; None if the method refuses the batch."""
    start = time.process_time()
    try:
        if method == "default":
            model.scan(visits)
        else:
            normal, nobody = model.ranker.normal, np.zeros(len(visits), bool)
            contest.by_published(method, normal, model.schema.encode(visits), nobody, 0)
    except oddsift.InputError:
        return None
    return time.process_time() - start


def speed(options):
    """Many versions of the two days are joined, so the dates are left out."""
    town = Town(options.seed)
    model = oddsift.fit(town.history().drop("date"))
    batches = (town.batch(number, False).visits for number in range(BATCH_ROWS[-1] // 900))
    visits = pl.concat(batches).drop("date")
    series, lines = {}, []
    for method in NAMES:
        seconds(model, method, visits.head(BATCH_ROWS[0]))  # loads the kernels
        times = [seconds(model, method, visits.head(rows)) for rows in BATCH_ROWS]
        series[method] = [(rows, t) for rows, t in zip(BATCH_ROWS, times, strict=True) if t]
        lines.append([method, *(f"{t:.2g}" if t else "refused" for t in times)])
    print_table("speed: seconds, by batch size", ["Method", *map("{:,}".format, BATCH_ROWS)], lines)
    up = chart.Axis("Seconds", {10.0**n: f"{10.0**n:g}" for n in range(-4, 2)}, logarithmic=True)
    across = chart.counts("Records in the batch", BATCH_ROWS)
    save(options.images, "speed", chart.lines(across, up, series))


PARTS = {part.__name__: part for part in (experiments, outbreak, weaker, speed)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--batches", type=int, default=100, help="with a release, and without")
    parser.add_argument("--histories", type=int, default=10, help="in Experiments 1 and 2")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--images", type=Path, default=Path(__file__).parents[1] / "docs/images")
    options = parser.parse_args()
    logging.getLogger("oddsift").setLevel(logging.ERROR)
    for part in options.parts:
        PARTS[part](options)


if __name__ == "__main__":
    main()
