"""Average precision on a folder of labelled tables, beside the peers.

Each Parquet file with a `label` column (1 for an anomaly) gives one task: half of its normal
records are the history, at most 20,000, and the batch is up to 10,000 others with 2% anomalies.
"""

import argparse
import logging
import warnings
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import average_precision_score

import oddsift
from benchmarks import peers

ANOMALY_SHARE = 0.02
PEERS = {
    "forest": peers.isolation_forest,
    "isotree": peers.isotree,
    "kNN": peers.nearest_neighbours,
    "2-sample": peers.two_sample_forest,
}


def tasks(folder, ignore, seed):
    """(name, history, batch, labels) of each labelled table."""
    for path in sorted(folder.glob("*.parquet")):
        table = pl.read_parquet(path).drop(ignore, strict=False)
        if "label" not in table.columns:
            continue
        table = table.sample(fraction=1, shuffle=True, seed=seed)
        normal = table.filter(label=0)
        history, rest = normal.head(min(len(normal) // 2, 20_000)), normal[len(normal) // 2 :]
        rest = rest.head(10_000)
        anomalies = table.filter(label=1).head(max(round(len(rest) * ANOMALY_SHARE), 5))
        batch = pl.concat([rest, anomalies]).sample(fraction=1, shuffle=True, seed=seed)
        yield path.stem, history.drop("label"), batch.drop("label"), batch["label"].to_numpy()


def parser(description):
    found = argparse.ArgumentParser(description=description)
    found.add_argument("folder", type=Path)
    found.add_argument("--ignore", nargs="*", default=[], help="columns that give the label away")
    found.add_argument("--seed", type=int, default=0)
    return found


def main():
    arguments = parser(__doc__).parse_args()
    logging.getLogger("oddsift").disabled = True
    warnings.simplefilter("ignore")
    print(f"{'':22}" + "".join(f"{name:>10}" for name in ("score", "rank", *PEERS)))
    figures = []
    for name, history, batch, labels in tasks(arguments.folder, arguments.ignore, arguments.seed):
        model = oddsift.fit(history)
        scores = [model.score(batch)["score"], model.rank(batch).sort("row")["score"]]
        scores += [peer(history, batch) for peer in PEERS.values()]
        figures.append([average_precision_score(labels, score) for score in scores])
        print(f"{name:22}" + "".join(f"{value:10.3f}" for value in figures[-1]), flush=True)
    print(f"{'mean':22}" + "".join(f"{value:10.3f}" for value in np.mean(figures, axis=0)))


if __name__ == "__main__":
    main()
