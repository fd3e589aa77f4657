"""What 100 verdicts find, against the first 100 rows of `rank`, with labels as the analyst.

The tasks are those of `benchmarks.quality`. A table is hard if the first rows of `rank` hold under
half of the anomalies that they could. Last, a re-ranking of 100,000 records is timed.
"""

import logging
import time

import numpy as np

import oddsift
from benchmarks.quality import parser, tasks

VERDICTS = 100
TIMED_ROWS = 100_000


def reviewed(review, labels):
    """The anomalies found, and the seconds from each verdict to the next question."""
    question, seconds = review.next(), []
    for _ in range(min(VERDICTS, len(labels))):
        start = time.perf_counter()
        review.judge(question.row, bool(labels[question.row]))
        question = review.next()
        seconds.append(time.perf_counter() - start)
    return sum(review.judged.values()), seconds


def timed(name, model, batch, labels):
    rows = np.random.default_rng(0).integers(len(batch), size=TIMED_ROWS)
    large, start = batch[rows], time.perf_counter()
    model.rank(large, top=VERDICTS)
    first = time.perf_counter() - start
    again = np.median(reviewed(model.review(large), labels[rows])[1])
    print(f"{name:22}{first:10.3f}{again:10.3f}{again / first:10.3f}", flush=True)


def main():
    arguments = parser(__doc__).parse_args()
    logging.getLogger("oddsift").disabled = True
    print(f"{'':22}{'possible':>10}{'rank':>10}{'review':>10}")
    hard, fitted = [], []
    for name, history, batch, labels in tasks(arguments.folder, arguments.ignore, arguments.seed):
        model, possible = oddsift.fit(history), min(VERDICTS, labels.sum())
        listed = labels[model.rank(batch, top=VERDICTS)["row"]].sum()
        found, _ = reviewed(model.review(batch), labels)
        if is_hard := listed < possible / 2:
            hard.append((listed, found))
        print(f"{name:22}{possible:10}{listed:10}{found:10}{'  hard' * is_hard.item()}", flush=True)
        fitted.append((name, model, batch, labels))
    if hard:
        listed, found = np.sum(hard, axis=0)
        print(f"{'hard tables':32}{listed:10}{found:10}  {found / max(listed, 1):.2f} times")
    print(f"\n{f'seconds for {TIMED_ROWS:,}':22}{'rank':>10}{'re-rank':>10}{'ratio':>10}")
    fitted.sort(key=lambda task: task[2].width)
    for place in sorted({0, len(fitted) // 2, len(fitted) - 1}) if fitted else ():
        timed(*fitted[place])


if __name__ == "__main__":
    main()
