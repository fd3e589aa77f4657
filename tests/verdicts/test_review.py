from functools import cache
from itertools import islice

import polars as pl
import pytest

import oddsift
from oddsift import InputError
from tests.report import pages
from tests.worlds import altered, day, days, orders


@cache
def model():
    return oddsift.fit(orders(3000, 0))


def batch():
    """Rows 0 to 149 are bartered, but only the first 30, which share a depot, matter."""
    table = altered(orders(1000, 1), 150, payment="barter")
    return altered(table, 30, region="r0", depot="d0")


def matters(row):
    return row < 30


def answered(review, count):
    for question in islice(review, count):
        review.judge(question.row, matters(question.row))
    return review


def test_it_starts_where_rank_does():
    first = model().rank(batch(), top=1).row(0, named=True)
    question = model().review(batch()).next()
    assert (question.row, question.reason) == (first["row"], first["reason"])
    assert question.values["payment"] == "barter"


def test_verdicts_find_more_than_the_first_list():
    review = answered(model().review(batch()), 50)
    listed = sum(map(matters, model().rank(batch(), top=50)["row"]))
    assert sum(review.judged.values()) >= listed + 5
    ranking = review.ranking()
    assert ranking["score"].is_sorted(descending=True)
    assert set(ranking.drop_nulls("verdict")["row"]) == set(review.judged)
    before = model().rank(batch(), top=100)["row"]
    assert review.hidden.records == len(set(before) - set(ranking["row"][:100]))


def test_normal_verdicts_alone_turn_it_from_loud_look_alikes():
    table = altered(altered(orders(1000, 1), 90, payment="gift"), 60, payment="barter", price=900.0)
    review = model().review(table)
    for question in islice(review, 50):
        review.judge(question.row, 60 <= question.row < 90)
    assert model().rank(table, top=50)["row"].max() < 60
    assert sum(row < 60 for row in review.judged) <= 20
    assert sum(review.judged.values()) >= 8


def test_undo_gives_back_the_earlier_ranking():
    review = answered(model().review(batch()), 3)
    earlier, question = review.ranking(), review.next()
    review.judge(question.row, "interesting")
    assert not review.ranking()["score"].equals(earlier["score"])
    assert review.undo() == question.row
    assert review.ranking().equals(earlier)
    assert review.next() == question
    assert [review.undo() is None for _ in range(4)] == [False, False, False, True]


def test_a_loop_without_verdicts_shows_each_record_once():
    assert sorted(question.row for question in model().review(batch()[:25])) == list(range(25))


def test_a_file_resumes_the_review_and_teaches_the_model(tmp_path):
    file = tmp_path / "verdicts.csv"
    review = answered(model().review(batch(), file), 8)
    resumed = model().review(batch(), file)
    assert resumed.ranking().equals(review.ranking())
    assert resumed.next() == review.next()
    taught = model().feedback(file)
    assert taught.rank(batch()).equals(review.model.rank(batch()))
    assert taught.review(batch(), file).ranking()["score"].equals(taught.rank(batch())["score"])
    while resumed.undo() is not None:
        pass
    assert model().review(batch(), file).judged == {}


def test_records_that_the_model_has_verdicts_on_are_not_asked_again():
    small = batch()[55:75]
    review = answered(model().review(small), 5)
    rest = {question.row for question in review.model.review(small)}
    assert rest == set(range(20)) - set(review.judged)


@pytest.mark.parametrize("world", ["markup", "times"])
def test_awkward_values_survive_the_file(world, tmp_path):
    if world == "markup":
        learned, new = pages.model(), pages.batch()[255:275]
    else:
        learned, new = oddsift.fit(days(10, 50)), day(11, 20)
    for count in (1, len(new) - 1):
        review = answered(learned.review(new, tmp_path / "v.csv"), count)
    assert learned.review(new, tmp_path / "v.csv").judged == review.judged
    assert learned.feedback(tmp_path / "v.csv").verdicts.equals(review.model.verdicts)


def test_a_file_that_is_not_this_review_is_left_alone(tmp_path):
    file = tmp_path / "verdicts.csv"
    answered(model().review(batch(), file), 2)
    written = file.read_bytes()
    with pytest.raises(InputError, match="not a review of this batch"):
        model().review(orders(1000, 2), file)
    assert file.read_bytes() == written
    pl.read_csv(file).with_columns(note=pl.lit("mine")).write_csv(file)
    with pytest.raises(InputError, match="not a review of this batch"):
        model().review(batch(), file)


def test_a_verdict_that_cannot_be_saved_is_not_taken(tmp_path):
    review = model().review(batch(), tmp_path / "gone" / "verdicts.csv")
    with pytest.raises(InputError, match="cannot write"):
        review.judge(0, "normal")
    assert review.judged == {}


@pytest.mark.parametrize(("row", "verdict"), [(1000, True), (-1, True), ("a", True), (0, "maybe")])
def test_bad_verdicts_are_refused(row, verdict):
    with pytest.raises(InputError):
        model().review(batch()).judge(row, verdict)
