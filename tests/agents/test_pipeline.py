"""The agents in one process, on a state file, with crashes between any two writes."""

import asyncio
import random
import re
import time
from contextlib import suppress

import pytest
from aiohttp.test_utils import TestClient, TestServer

from agents import budget
from agents.burst import BurstProcessor
from agents.endpoints import add_endpoints
from agents.pipeline import Pipeline
from burstwatch.demo.stories import forum
from burstwatch.settings import Settings
from detection.records import DAY, HOUR, Forget, Post, Tick
from state.boards import board_names, mark_current, read_counts
from state.events import label_histories, live_events
from state.store import StoreUnavailable
from streams.local import LocalBroker
from streams.topics import DEAD_LETTERS, EVENTS, POSTS
from tests.deployment import undisturbed
from tests.embedded import Embedded

PRESENT = 20_000 * DAY


@pytest.fixture(scope="module")
def posts():
    return list(forum(PRESENT, PRESENT + 8 * DAY, posts_a_day=200))


@pytest.fixture(scope="module")
def expected(posts):
    return undisturbed(posts)


@pytest.fixture
def watch(tmp_path):
    return Embedded(tmp_path / "state.sqlite")


class Crash(Exception):
    pass


def in_batches(records, count):
    size = len(records) // count + 1
    return [records[start : start + size] for start in range(0, len(records), size)]


@pytest.mark.parametrize("seed", range(2))
def test_crashes_at_any_write_change_nothing(watch, posts, expected, seed):
    chance, waiting, crashes = random.Random(seed), in_batches(posts, 30), 0

    def perhaps_crash(_changes):
        if chance.random() < 0.1:
            raise Crash

    async def go_on(_):
        while waiting:
            await watch.broker.publish({POSTS: waiting[0]})
            del waiting[0]
            await watch.broker.drain()
            if chance.random() < 0.5:
                await watch.pipeline.checkpoint()

    while waiting:
        try:
            watch.run(go_on, before_write=perhaps_crash)
        except Crash:
            crashes += 1
    watch.play()

    assert crashes > 3
    assert len(expected[0]) > 1
    assert watch.results() == expected


def test_no_checkpoint_covers_messages_that_did_not_go_out(watch, posts, expected):
    def lose_topics(changes):
        if "journal:bursty-topics" in changes:
            raise Crash

    async def checkpoint_all_the_time(_):
        await watch.broker.publish({POSTS: posts})
        while True:
            await watch.pipeline.checkpoint()
            await asyncio.sleep(0)

    with pytest.raises(Crash):
        watch.run(checkpoint_all_the_time, before_write=lose_topics)
    watch.play()

    assert watch.results() == expected


def test_work_goes_on_while_checkpoints_fail(watch, posts, expected):
    is_away = True

    def refuse_checkpoints(changes):
        if is_away and "boards" in changes:
            raise StoreUnavailable("away")

    async def script(_):
        nonlocal is_away
        for batch in in_batches(posts, 5):
            await watch.send(batch)
            with pytest.raises(StoreUnavailable):
                await watch.pipeline.checkpoint()
        is_away = False

    watch.run(script, before_write=refuse_checkpoints)
    published = len(watch.heard[EVENTS])

    assert watch.results() == expected
    assert len(watch.heard[EVENTS]) == published, "the last checkpoint left something to repeat"


def test_boards_beyond_the_budget_wait_in_the_store_and_give_the_same_results(watch, posts, expected):
    async def script(_):
        sizes = []
        for batch in in_batches(posts, 25):
            await watch.send(batch)
            sizes += [burst.quiet_bytes for burst in watch.pipeline.processors(BurstProcessor)]
        return sizes

    assert 0 < max(watch.run(script, budget_bytes=1_000_000)) <= 1_000_000
    assert watch.results() == expected


def test_a_backlog_makes_room_for_its_boards_before_it_loads_them(watch, posts, monkeypatch):
    budgets, keep_within = [], budget.keep_within
    monkeypatch.setattr(budget, "keep_within", lambda *given: budgets.append(given[0]) or keep_within(*given))
    monkeypatch.setattr("agents.consumer.BACKLOG_RECORDS", 10)
    watch.run(lambda _: watch.send(posts[:1000]), budget_bytes=10**9)
    assert min(budgets) == 10**9

    watch.run(lambda _: watch.send(posts[1000:2000]), budget_bytes=10**9)
    assert 10**9 - 10**8 < min(budgets) < 10**9 - 10**4


@pytest.mark.parametrize(("budget_bytes", "returns"), [(100_000, 1), (10**9, 0)])
def test_memory_goes_back_to_the_system_once_after_boards_are_dropped(
    watch, posts, monkeypatch, budget_bytes, returns
):
    calls, real = [], budget.return_freed_memory
    monkeypatch.setattr(budget, "return_freed_memory", lambda: calls.append(real()))
    monkeypatch.setattr("streams.local.POLL_SECONDS", 0.01)

    async def script(_):
        await watch.send(posts[:1000])
        # Many polls that find nothing.
        for _ in range(20):
            await asyncio.sleep(0.02)

    watch.run(script, budget_bytes=budget_bytes)
    assert len(calls) == returns


def test_an_error_ends_a_task_that_drops_its_first_cancellation(watch):
    async def deaf():
        with suppress(asyncio.CancelledError):
            await asyncio.Future()
        await asyncio.Future()

    async def script(_):
        pipeline = Pipeline(LocalBroker(), watch.store, Settings().of, None, storing=False)

        async def crash():
            raise Crash

        running = asyncio.create_task(pipeline.run(deaf, crash))
        await asyncio.wait([running], timeout=30)
        return running.exception(), [task for task in asyncio.all_tasks() if "deaf" in repr(task)]

    error, left = watch.run(script)
    assert (type(error), left) == (Crash, [])


@pytest.mark.parametrize("error", [Crash, asyncio.CancelledError])
@pytest.mark.parametrize("step", ["load", "bytes_to_load", "process", "caught_up", "snapshot"])
def test_an_error_at_any_step_of_an_agent_is_raised(watch, monkeypatch, step, error):
    def fail(*_):
        raise error

    async def script(_):
        await watch.send([Post("1", "b", PRESENT, "words")])
        await asyncio.sleep(30)

    monkeypatch.setattr("agents.consumer.CHECKPOINT_SECONDS", 0.05)
    monkeypatch.setattr(BurstProcessor, step, fail)
    with pytest.raises(error):
        watch.run(script)


def test_a_stop_leaves_nothing_to_repeat_and_an_empty_journal(watch, posts):
    watch.play(posts)
    published = len(watch.heard[EVENTS])

    assert watch.look(lambda store: store.fields("journal:posts")) == ["end"]
    assert len(watch.heard[EVENTS]) == published


def test_the_store_shows_each_live_topic(watch, posts):
    watch.play(posts[:-500])
    watch.play(posts[-500:])
    latest = {event.topic_id: event for event in watch.heard[EVENTS]}
    live = {key: event for key, event in latest.items() if event.change != "closed"}

    assert {event.topic_id: event for event in watch.look(live_events)} == live != {}
    assert watch.look(label_histories).keys() == live.keys()


def test_a_board_whose_source_stays_stale_is_ticked_once_its_retention_has_passed(watch):
    async def script(_):
        await mark_current(watch.store, ["stale"], until=0)
        await watch.send([Post("1", "stale", PRESENT, "words")])
        [processor] = watch.pipeline.processors(BurstProcessor)
        return [(await processor.caught_up(time.time() + days * 24 * HOUR))[POSTS] for days in (69, 72)]

    early, late = watch.run(script, live=True)

    assert (early, [tick.board for tick in late]) == ([], ["stale"])


def test_a_quiet_board_is_ticked_by_the_time_that_passes_unless_its_source_is_stale(watch, monkeypatch):
    monkeypatch.setattr("agents.burst.SILENCE_SECONDS", 0)

    async def script(_):
        await mark_current(watch.store, ["stale"], until=0)
        boards = {"due": PRESENT - 0.2, "stale": PRESENT - 0.2, "later": PRESENT - HOUR}
        await watch.send([Post("1", board, at, "words") for board, at in boards.items()])
        while not (ticks := [record for record in watch.heard[POSTS] if isinstance(record, Tick)]):  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        return ticks

    (tick,) = watch.run(script, live=True)

    assert tick.board == "due"
    assert PRESENT <= tick.at < PRESENT + 60


def test_a_post_older_than_the_retention_is_a_dead_letter(watch):
    watch.play(
        [*(Post(f"{n}", "b", PRESENT, "new") for n in range(20)), Post("x", "b", PRESENT - 71 * DAY, "old")]
    )

    (letter,) = watch.heard[DEAD_LETTERS]
    assert letter.reason.startswith("too_old: ")
    assert '"old"' in letter.payload


def test_a_forgotten_author_is_nowhere_in_the_state_file(watch, posts):
    watch.play(posts)
    event = next(event for event in watch.look(live_events) if len(event.evidence) > 2)
    author = event.evidence[0].author
    users = watch.look(lambda store: read_counts(store, event.board, "users"))
    assert author.encode() in watch.path.read_bytes()

    watch.play([Forget(board, author) for board in watch.look(board_names)])
    users_after = watch.look(lambda store: read_counts(store, event.board, "users"))

    assert author.encode() not in watch.path.read_bytes()
    assert sum(map(len, users_after.values())) < sum(map(len, users.values()))


def test_a_forgotten_board_is_nowhere_in_the_store(watch, posts):
    watch.play(posts)
    watch.play([Forget("hosting")])
    watch.look(lambda store: store.compact())

    assert watch.look(board_names) == ["games", "makers", "town"]
    assert b"forum.example/hosting" not in watch.path.read_bytes()
    assert b"board:hosting" not in watch.path.read_bytes()


def test_the_retention_removes_days_excerpts_names_and_at_last_the_board(watch, posts):
    def stored_after(days):
        at = PRESENT + days * DAY
        more = [Post(f"{days}-{n}", "town", at, "still here", author="keeper") for n in range(20)]
        watch.play([*more, Tick("hosting", at)])
        return watch.path.read_bytes()

    watch.play([post for post in posts if post.board in ("town", "hosting")])
    assert b"forum.example" in watch.path.read_bytes()
    stored_after(40)
    # Names go at the next weekly sweep.
    stored = stored_after(8 + 70 + 8)

    assert watch.look(board_names) == ["town"]
    assert len(watch.look(lambda store: read_counts(store, "town", "terms"))) == 2
    assert not re.search(rb"user\d", stored)
    assert b"forum.example" not in stored


@pytest.mark.parametrize("name", ["a:days", "*", "{x} \r\n\0", "../..", "板" * 512, "%3A"])
def test_any_board_name_keeps_its_own_counts(watch, name):
    watch.play(
        [Post("1", name, PRESENT, "one"), Post("1", "a", PRESENT, "apple pear"), Post("1", ":", 0, "")]
    )
    watch.play([Forget(name)])

    (rows,) = watch.look(lambda store: read_counts(store, "a", "terms")).values()
    assert watch.look(board_names) == [":", "a"]
    assert rows["count"].tolist() == [1, 1]


@pytest.mark.parametrize(
    "change",
    [
        {"method": "paper"},
        {"sensitivity": 2},
        {"retention_days": 20},
        {"stop_words": ("cluster",)},
        {"timezone": "Asia/Shanghai"},
    ],
)
def test_changed_settings_work_on_the_stored_state(watch, posts, change):
    cut = next(place for place, post in enumerate(posts) if post.created_at > PRESENT + DAY)
    watch.play(posts[:cut])
    known = {event.topic_id for event in watch.heard[EVENTS]}
    watch.heard[EVENTS].clear()
    watch.play(posts[cut:], **change)

    assert known & {event.topic_id for event in watch.heard[EVENTS]}


def test_a_pipeline_is_ready_only_while_its_loop_turns_and_its_store_answers(watch, monkeypatch):
    monkeypatch.setattr("agents.endpoints.READY_SECONDS", 1.5)
    is_away = False

    def refuse_checkpoints(changes):
        if is_away and "boards" in changes:
            raise StoreUnavailable("away")

    async def script(_):
        nonlocal is_away
        add_endpoints(watch.pipeline)
        async with TestClient(TestServer(watch.pipeline.web.web_app)) as client, asyncio.timeout(60):

            async def until(status):
                while (reply := await client.get("/readyz")).status != status:  # noqa: ASYNC110
                    await asyncio.sleep(0.1)
                return await reply.text()

            await until(200)
            is_away = True
            await watch.send([Post("1", "b", PRESENT, "words")])
            with pytest.raises(StoreUnavailable):
                await watch.pipeline.checkpoint()
            complaint = await until(503)
            is_away = False
            await watch.pipeline.checkpoint()
            await until(200)
            return complaint

    assert "burst" in watch.run(script, before_write=refuse_checkpoints)
