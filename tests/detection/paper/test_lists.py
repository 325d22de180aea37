from datetime import timedelta
from random import Random

import pytest
from msgspec.structs import replace

from detection.calendar import date_of
from detection.kernel.memory import IS_TERM, IS_USER
from detection.paper import lists
from detection.paper.lists import ranked_list
from detection.paper.span_counts import SpanCounts
from detection.records import DAY, HOUR, Post
from detection.settings import BoardSettings
from detection.text import Splitter
from tests import chen
from tests.detection.methods.test_paper import SMALL, START, random_days, tally

FIRST_DAY = date_of(int(START // DAY))
KINDS = [(IS_TERM, "zq", 12, 0.3), (IS_USER, "user", 6, 0.35)]


def counted(posts, since=-1.0, **settings):
    counts = SpanCounts("b", BoardSettings(paper=SMALL, **settings), Splitter(), since)
    counts.add(posts)
    return counts


def plain_list(days, first_day, prefix, least_sum, least_dev):
    counts, places = tally(days)
    scores = {
        name: chen.score(counts[name], least_sum, least_dev) for name in counts if name.startswith(prefix)
    }
    ranked = sorted(filter(scores.get, scores), key=lambda name: (-round(scores[name], 9), name))
    groups = chen.figure_1(ranked, {name: chen.dev_vector(counts[name]) for name in ranked}, places)
    for name in ranked:
        first, length, total, dev = max(chen.segments(counts[name]), key=lambda segment: segment[2])
        yield (
            *(name, pytest.approx(scores[name]), total, pytest.approx(dev)),
            *(first_day + timedelta(first), first_day + timedelta(first + length - 1)),
            sum(name in f"{post.author} {post.title} {post.text}".split() for day in days for post in day),
            next(number for number, group in enumerate(groups, 1) if name in group),
        )


@pytest.mark.parametrize(("first", "end"), [(0, 150), (20, 30), (140, 175)])
@pytest.mark.parametrize("seed", range(4))
def test_the_lists_of_any_span_equal_a_plain_computation(seed, first, end, monkeypatch):
    monkeypatch.setattr(lists, "_CELLS_AT_ONCE", 200)
    days = [*random_days(seed, 150), *[[]] * 25]
    posts = [post for day in days[:end] for post in day]
    counts = counted(posts, START + first * DAY)
    counts.add(Random(seed).sample(posts, 50))
    since, until = FIRST_DAY + timedelta(first), FIRST_DAY + timedelta(end)

    for kind, *rules in KINDS:
        assert ranked_list(counts, kind, since, until) == [*plain_list(days[first:end], since, *rules)] != []


def test_an_open_span_runs_from_the_first_post_to_the_last_however_far_apart():
    days = [[Post("stray", "b", START - 3000 * DAY, "zqbbx", author="user0")], *[[]] * 2999, *random_days(1)]
    while not days[-1]:
        days.pop()
    counts = counted([post for day in days for post in day])
    assert ranked_list(counts, IS_USER, None, None) == [
        *plain_list(days, FIRST_DAY - timedelta(3000), *KINDS[1][1:])
    ]


def test_days_are_those_of_the_boards_zone():
    posts = [post for day in random_days(2) for post in day]
    earlier = [replace(post, created_at=post.created_at - 9 * HOUR) for post in posts]
    in_tokyo = ranked_list(counted(earlier, timezone="Asia/Tokyo"), IS_TERM, None, None)
    assert in_tokyo == ranked_list(counted(posts), IS_TERM, None, None) != []


def test_a_title_on_a_reply_to_an_older_thread_is_not_counted():
    posts = [
        Post(str(n), "b", START + day * DAY, "zqbbx", "zqccx", "t") for n, day in enumerate([0, 1, *[3] * 20])
    ]
    [term] = ranked_list(counted(posts, START + DAY), IS_TERM, None, None)
    assert (term.name, term.sum) == ("zqbbx", 20)


def test_a_forgotten_author_is_not_listed():
    counts = counted([post for day in random_days(3) for post in day])
    best, *others = [user.name for user in ranked_list(counts, IS_USER, None, None)]
    counts.forget(best)
    assert [user.name for user in ranked_list(counts, IS_USER, None, None)] == others


def test_all_are_listed_though_only_the_best_are_grouped(monkeypatch):
    counts = counted([post for day in random_days(3) for post in day])
    whole = ranked_list(counts, IS_TERM, None, None)
    monkeypatch.setattr(lists, "MAX_BURSTY", 3)
    assert ranked_list(counts, IS_TERM, None, None)[3:] == [term._replace(group=None) for term in whole[3:]]
