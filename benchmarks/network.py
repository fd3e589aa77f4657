"""Held-out log-likelihood per record of the learned network, beside pyAgrum's.

Records are drawn from the BIF files given, or else from a random network of 40 variables.
pyAgrum climbs on BIC with its smoothing prior.
"""

import argparse

import numpy as np
import pyagrum

from oddsift.normal import Normal
from oddsift.tables import learn_schema

HISTORY_ROWS, HELD_OUT_ROWS = (5_000, 100_000), 20_000


def ours(history, held_out):
    schema = learn_schema(history)
    normal = Normal.fit(schema.encode(history), seed=0)
    return normal.log_likelihoods(schema.encode(held_out)).sum(axis=0, dtype=float).mean()


def theirs(history, held_out):
    learner = pyagrum.BNLearner(history)
    learner.useGreedyHillClimbing()
    learner.useSmoothingPrior()
    learner.useScoreBIC()
    network = learner.learnBN()
    # A value that the history lacks has no place in pyAgrum's tables: it counts as the first.
    places = {
        name: held_out[name]
        .map({label: k for k, label in enumerate(network.variable(name).labels())})
        .fillna(0)
        .to_numpy(int)
        for name in network.names()
    }
    tables = [network.cpt(name) for name in network.names()]
    cells = (table.toarray()[tuple(places[name] for name in table.names[::-1])] for table in tables)
    return sum(np.log(likelihoods).mean() for likelihoods in cells)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    pyagrum.initRandom(1)
    networks = {path: pyagrum.loadBN(path) for path in parser.parse_args().files}
    for name, truth in (networks or {"random": pyagrum.randomBN(n=40, domain_size=4)}).items():
        rows = max(HISTORY_ROWS) + HELD_OUT_ROWS
        records = "v" + pyagrum.generateSample(truth, rows, with_labels=True)[0].astype(str)
        for size in HISTORY_ROWS:
            split = records[:size], records[-HELD_OUT_ROWS:]
            found, peer = ours(*split), theirs(*split)
            print(
                f"{name} {size:>8,} rows: {found:.3f} against {peer:.3f} ({1 - found / peer:+.2%})"
            )


if __name__ == "__main__":
    main()
