"""Derived state is made again from the journal, whatever the cause. Topics, counts and silence stay."""

import asyncio
import shutil
from random import Random
from zlib import crc32

import numpy as np
import pytest
from msgspec.structs import replace

from detection.models import SHIPPED, load_reader, save_reader
from detection.records import DAY, HOUR, Forget, Post, Tick
from detection.recovery import rebuilding
from detection.storage import derived
from state.boards import board_table
from state.store import FORMAT, HEADER
from tests.boards import BOARD, MINUTE, NOW, alerts, by_time, threads, usual
from tests.detection.methods.live.test_method import OUTAGE
from tests.stored import Stored

MONTH = list(usual(NOW - 30 * DAY, NOW))


def outage(start=0.0, name="t"):
    posts = threads(*OUTAGE, start=start, name=name)
    return [replace(post, board=BOARD, created_at=NOW + post.created_at) for post in posts]


def memory_of(stored):
    return derived.pack(stored.detector.boards[BOARD].ledger.memory)


def in_an_outage():
    stored = Stored()
    stored.process(MONTH[:-50])
    stored.checkpoint()
    [alert] = alerts(stored.process(MONTH[-50:] + outage()).topics)
    return stored, stored.detector.boards[BOARD].tracker.registry.open.copy(), alert


def goes_on_under_its_id(stored, open_topics, alert):
    [before] = [topic for topic in open_topics.values() if topic.id == alert.topic_id]
    version = before.version
    topics = stored.process([*outage(start=HOUR, name="more"), Tick(BOARD, NOW + DAY)]).topics
    assert {topic.topic_id for topic in topics} == {alert.topic_id}
    assert topics[0].version == version + 1
    assert topics[-1].post_count > len(OUTAGE)
    assert not topics[-1].warming_up


@pytest.mark.parametrize(
    "settings", [{"timezone": "Asia/Tokyo"}, {"timezone": "Pacific/Honolulu"}, {"stop_words": ("cluster",)}]
)
def test_changed_settings_rebuild_the_board_as_if_it_had_always_had_them(settings):
    stored, *outage_so_far = in_an_outage()
    goes_on_under_its_id(stored.restart(**settings), *outage_so_far)
    always = Stored(**settings)
    always.process([*MONTH, *outage(), *outage(start=HOUR, name="more"), Tick(BOARD, NOW + DAY)])
    assert stored.counts(BOARD) == always.counts(BOARD)
    assert memory_of(stored) == memory_of(always)


def test_a_changed_reader_rebuilds_and_a_changed_judge_or_sensitivity_need_not(tmp_path):
    shutil.copy(SHIPPED / "judge.json", tmp_path)
    reader = load_reader(None)
    save_reader(reader._replace(biases=reader.biases + np.float32(0.1)), tmp_path)
    stored, *outage_so_far = in_an_outage()
    counts, first = stored.counts(BOARD), stored.table(BOARD, "derived")
    stored.restart(sensitivity=1.1).process([Tick(BOARD, NOW)])
    assert stored.table(BOARD, "derived") == first
    stored.restart(detector_model=str(tmp_path)).process([Tick(BOARD, NOW)])
    assert stored.table(BOARD, "derived") != first
    assert stored.counts(BOARD) == counts
    goes_on_under_its_id(stored, *outage_so_far)


@pytest.mark.parametrize("harm", [None, b"rubbish", HEADER.pack(FORMAT, crc32(b"\x9e")) + b"\x9e"])
def test_derived_state_that_is_lost_or_damaged_is_made_again(harm):
    stored, *outage_so_far = in_an_outage()
    memory, table = memory_of(stored), board_table(BOARD, "derived")
    stored.restart()
    asyncio.run(stored.store._write([(table, "0", harm)], None))
    stored.process([Tick(BOARD, NOW)])
    assert memory_of(stored) == memory
    goes_on_under_its_id(stored, *outage_so_far)


def test_a_forgotten_author_stays_forgotten_in_a_rebuild_and_their_posts_stay_known():
    stored, author = Stored(), MONTH[0].author
    stored.process(MONTH)
    stored.restart().process([Forget(BOARD, author)])
    theirs = [post for post in MONTH if post.author == author]
    assert stored.restart(timezone="Asia/Tokyo").process(theirs).duplicates == len(theirs)
    assert stored.process([Forget(BOARD, author)]).unknown == [0]


@pytest.mark.parametrize("order", ["oldest first", "newest first", "shuffled"])
@pytest.mark.parametrize("cut", [-3, -60])
def test_history_after_going_live_leaves_the_board_as_the_other_order_would(order, cut):
    past_outage = outage(start=-10 * DAY, name="past")
    history, live = by_time(MONTH[:cut] + past_outage), MONTH[cut:]
    sent = {
        "oldest first": history,
        "newest first": history[::-1],
        "shuffled": Random(0).sample(history, len(history)),
    }
    late, early = Stored(), Stored()
    late.process(live)
    early.process(history + live)
    assert not late.restart().process(sent[order]).rejected
    [alert], [expected] = (alerts(its.restart().process(outage(2 * HOUR)).topics) for its in (late, early))
    assert (alert.at, alert.warming_up, alert.headline) == (expected.at, False, expected.headline)
    assert late.counts(BOARD) == early.counts(BOARD)


def test_late_history_tells_nothing_of_the_past_and_a_tick_takes_it_in():
    stored = Stored()
    stored.process([post for post in MONTH if post.created_at > NOW - 2 * DAY])
    board = stored.detector.boards[BOARD]
    assert board.ledger.is_warming_up
    assert not stored.process(by_time(MONTH + outage(start=-2.2 * DAY))).topics
    assert board.next_due == board.clock
    assert not stored.process([Tick(BOARD, board.clock + 30)]).topics
    assert not board.ledger.is_warming_up


def test_an_export_of_years_ago_after_one_test_post_gives_its_own_topics():
    export = [replace(post, created_at=post.created_at - 1000 * DAY) for post in MONTH + outage()]
    alone, stored = Stored().process(export), Stored()
    stored.process([Post("test", BOARD, NOW, "just testing")])
    output = stored.restart().process(export)
    assert not output.rejected
    assert output.topics == alone.topics != []
    stored.restart().process([Post(f"{n}", BOARD, NOW + n, "live again") for n in (1, 2)])
    assert stored.detector.boards[BOARD].ledger.memory.post_ids.size[0] == 3


@pytest.mark.parametrize("days", [1.5, 10, 400, -10, -4000])
@pytest.mark.parametrize("place", [0, 1, 400])
def test_one_wrongly_dated_post_costs_no_other(days, place):
    wrong = Post("wrong", BOARD, MONTH[place].created_at + days * DAY, "hello")
    stored = Stored()
    output = stored.process([*MONTH[:place], wrong, *MONTH[place:], *outage()])
    assert [at for at, _ in output.rejected] == [place] * (days == -4000 and place == 400)
    [alert] = alerts(output.topics)
    assert alert.at.timestamp() <= NOW + 20 * MINUTE
    assert not alert.warming_up
    expected, counts = Stored(), stored.counts(BOARD)
    expected.process(MONTH + outage())
    assert all(counts[day] >= its for day, its in expected.counts(BOARD).items())


def test_two_posts_in_a_row_bear_out_a_leap_past_the_retention():
    stored = Stored()
    stored.process([*MONTH, Post("a", BOARD, NOW + 100 * DAY, "back again")])
    assert stored.detector.boards[BOARD].clock < NOW
    assert stored.restart().process([Post("a", BOARD, NOW + 100 * DAY, "back again")]).duplicates == 1
    stored.restart().process([Post("b", BOARD, NOW + 100 * DAY + 1, "so am I")])
    assert stored.detector.boards[BOARD].ledger.memory.post_ids.size[0] == 2


@pytest.mark.parametrize("days", [0.5, 2, 30])
def test_ticks_that_ran_ahead_are_undone_by_the_next_post(days):
    stored, straight = Stored(), Stored()
    stored.process([*MONTH, Tick(BOARD, NOW + days * DAY)])
    output = stored.restart().process(outage())
    assert alerts(output.topics) == alerts(straight.process(MONTH + outage()).topics) != []
    assert not output.late
    assert stored.counts(BOARD) == straight.counts(BOARD)


def test_an_open_topic_counts_its_day_once_when_the_clock_is_put_back():
    stored, _, alert = in_an_outage()
    straight, *_ = in_an_outage()
    stored.process([Tick(BOARD, NOW + 1.5 * DAY)])
    ours, theirs = (
        its.process([*outage(HOUR, "more"), Tick(BOARD, NOW + DAY)]).topics[-1] for its in (stored, straight)
    )
    assert (ours.topic_id, ours.post_count, ours.series) == (alert.topic_id, theirs.post_count, theirs.series)


@pytest.mark.parametrize("hours", [7, 30])
def test_a_source_that_trails_another_still_alerts(hours):
    talk = list(usual(NOW - 30 * DAY, NOW + 2 * DAY))
    trailing = {post.id for post in talk[::2] + outage()}
    arrivals = sorted(
        talk + outage(), key=lambda post: post.created_at + hours * HOUR * (post.id in trailing)
    )
    assert len(alerts(Stored().process(arrivals).topics)) == 1


@pytest.mark.parametrize(
    "wrong", [Post("wrong", BOARD, NOW + 68 * DAY, "hello"), Tick(BOARD, NOW + 68 * DAY)]
)
def test_a_wrong_clock_deletes_no_history_before_it_is_put_back(wrong):
    stored, straight = Stored(), Stored()
    stored.process([*MONTH, wrong])
    [alert] = alerts(stored.restart().process(outage()).topics)
    straight.process(MONTH + outage())
    assert not alert.warming_up
    assert stored.counts(BOARD) == straight.counts(BOARD)


def test_many_stray_dates_far_ahead_do_not_keep_a_clock_from_being_put_back():
    stored = Stored()
    for start in range(0, len(MONTH), 50):
        stored.process(
            [*MONTH[start : start + 50], Post(f"stray{start}", BOARD, NOW + 900 * DAY + start, "hello")]
        )
    assert alerts(stored.process([Tick(BOARD, NOW + 10 * DAY), *outage()]).topics)


def test_a_post_aside_can_be_forgotten_and_outlives_its_boards_lapse():
    stored, ahead = Stored(), Post("ahead", BOARD, NOW + 200 * DAY, "hello", author="ann")
    stored.process([*MONTH, replace(ahead, id="other", author="bob"), Post("now", BOARD, NOW), ahead])
    assert not stored.restart().process([Forget(BOARD, "bob"), Tick(BOARD, NOW + 80 * DAY)]).unknown
    assert [sum(its.values()) for its in stored.restart().counts(BOARD).values()][-1:] == [1]


def test_a_board_that_is_loaded_splits_its_recent_posts_a_few_at_a_time(monkeypatch):
    stored, sizes, prepare = Stored(), [], rebuilding.prepare
    stored.process(MONTH[:50])
    before = memory_of(stored)
    monkeypatch.setattr(rebuilding, "POSTS_AT_ONCE", 20)
    monkeypatch.setattr(
        rebuilding, "prepare", lambda posts, *rest: sizes.append(len(posts)) or prepare(posts, *rest)
    )
    monkeypatch.setattr("detection.storage.persistence._LONGEST_KEPT", 99 * DAY)

    stored.restart().process(MONTH[:1])

    assert sizes == [20, 20, 10]
    assert memory_of(stored) == before
