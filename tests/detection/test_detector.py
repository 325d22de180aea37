"""The invariants: a board's messages follow from its log alone, and all that it keeps is bounded."""

from collections import Counter, defaultdict
from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from burstwatch.demo.stories import forum
from detection.jit.keys import name_key
from detection.records import DAY, HOUR, Forget, Post, Tick
from detection.settings import PaperSettings
from detection.storage.journal import posts_in_order
from detection.text import term_key
from tests.boards import BOARD, NOW, detector, threads, usual
from tests.detection.methods.live.test_method import OUTAGE
from tests.stored import Stored


@cache
def messy_log(seed):
    """The demo's last weeks, with posts resent, late and too old, ticks, and an author forgotten."""
    random, log = Random(seed), []
    posts = [post for post in forum(NOW, NOW + 2 * HOUR) if post.created_at > NOW - 14 * DAY]
    for number, post in enumerate(posts):
        log.append(post)
        luck, earlier = random.random(), posts[random.randint(0, number)]
        if luck < 0.01:
            log.append(earlier)
        elif luck < 0.02:
            log.append(replace(earlier, id=f"late{number}"))
        elif luck < 0.021:
            log.append(replace(earlier, id=f"old{number}", created_at=NOW - 200 * DAY))
        elif luck < 0.025:
            log.append(Tick(post.board, post.created_at + random.uniform(0, 100)))
        elif luck < 0.0255:
            log.append(Forget(earlier.board, earlier.author))
    return log


def messages(outputs):
    by_board = defaultdict(list)
    for kind in ("topics", "terms"):
        for message in (message for output in outputs for message in getattr(output, kind)):
            by_board[message.board, kind].append(message)
    return by_board


def pieces(log, random, mean):
    while log:
        size = 1 + int(random.expovariate(1 / mean))
        yield log[:size]
        log = log[size:]


@pytest.mark.parametrize("seed", range(2))
def test_batch_sizes_change_nothing(seed):
    whole, in_pieces = Stored().process(messy_log(seed)), Stored()
    outputs = [in_pieces.process(piece) for piece in pieces(messy_log(seed), Random(seed), 5 + 100 * seed)]
    assert messages(outputs) == messages([whole])
    assert sum(len(output.rejected) for output in outputs) == len(whole.rejected) > 0
    assert sum(output.duplicates for output in outputs) == whole.duplicates > 0
    assert any(topic.cue >= 0.5 for topic in whole.topics)
    assert whole.terms


@pytest.mark.parametrize("seed", range(2))
def test_a_stop_and_restore_at_any_post_changes_nothing(seed):
    log, stored = messy_log(seed), Stored()
    # Stops are sparse in the quiet weeks, and come after every few posts of the outage at the end.
    parts = [*pieces(log[:-120], Random(seed), 200), *pieces(log[-120:], Random(seed), 1)]
    assert messages([stored.restart().process(piece) for piece in parts]) == messages([Stored().process(log)])


def test_posts_in_order_give_the_same_messages_with_and_without_a_store():
    posts = list(forum(NOW, NOW + 2 * HOUR))
    assert messages([Stored().process(posts)]) == messages([detector().process(posts)])


def test_boards_that_leave_memory_between_two_checkpoints_come_back_whole(monkeypatch):
    monkeypatch.setattr("agents.board_cache.GROUP_BYTES", 1)
    stored, straight, random, outputs = Stored(), Stored(), Random(0), []
    for piece in pieces(messy_log(0), random, 60):
        outputs.append(stored.process(piece))
        stored.cache.evict(10**9, are_busy=False)
        if random.random() < 0.2:
            stored.checkpoint()
    assert messages(outputs) == messages([straight.process(messy_log(0))])
    assert all(stored.counts(board) == straight.counts(board) for board in straight.names)


def test_a_board_is_the_same_alone_as_among_others():
    together = messages([detector().process(messy_log(0))])
    board = next(board for board, kind in together if kind == "topics")
    alone = messages([detector().process([record for record in messy_log(0) if record.board == board])])
    assert alone == {key: found for key, found in together.items() if key[0] == board}


def test_a_tick_releases_only_what_the_next_post_would_have():
    posts, random = [record for record in messy_log(0) if type(record) is Post], Random(0)
    ticked = [
        record
        for post in posts
        for record in (Tick(post.board, post.created_at - random.uniform(0, HOUR)), post)
    ]
    assert messages([detector().process(ticked)]) == messages([detector().process(posts)])


def test_versions_count_up_and_time_never_goes_back():
    by_topic = defaultdict(list)
    for topic in detector().process(messy_log(1)).topics:
        by_topic[topic.topic_id].append(topic)
    for life in by_topic.values():
        assert [topic.version for topic in life] == list(range(1, len(life) + 1))
        assert [topic.at for topic in life] == sorted(topic.at for topic in life)
        assert [topic.change == "opened" for topic in life] == [True] + [False] * (len(life) - 1)
        assert "closed" not in [topic.change for topic in life[:-1]]
    assert len(by_topic) >= 2


@pytest.mark.parametrize("seed", range(3))
def test_day_counts_equal_a_plain_recount_with_late_and_resent_posts(seed):
    random, words, posts = Random(seed), ["printer", "nozzle", "filament", "sensor"], []
    for number in range(300):
        at = NOW + number * HOUR - random.choice([0, 0, 0, HOUR, 3 * DAY])
        title, text = (" ".join(random.choices(words, k=size)) for size in (2, 4))
        title *= number % 5 == 0
        posts.append(Post(f"p{number}", "b", at, text, title, f"t{number // 5}", f"u{random.randint(0, 5)}"))
    expected = defaultdict(Counter)
    for number, post in enumerate(posts):
        day, opens = np.datetime64(int(post.created_at), "s").item().date(), number % 5 == 0
        weighted = post.title.split() * 5 + post.text.split() * 2 if opens else post.text.split()
        expected["terms", day].update(map(term_key, weighted))
        expected["users", day][name_key(post.author)] += 5 if opens else 1

    counting = Stored()
    for piece in pieces(posts + random.sample(posts, 20), random, 10):
        counting.process(piece)
        random.choice([counting.checkpoint, counting.restart, lambda: None])()
    assert counting.counts("b") == expected


def test_a_closed_day_has_one_row_for_each_key():
    counting = Stored()
    for number in range(5):
        counting.restart().process([Post(f"{number}", "b", NOW + number, "printer")])
    assert [len(rows) for rows in counting.table("b", "days").values()] == [5 * 12]
    counting.restart().process([Tick("b", NOW + DAY)])
    assert [len(rows) for rows in counting.table("b", "days").values()] == [12]


def test_days_follow_the_time_zone_through_a_change_of_the_clocks():
    evening = np.datetime64("2024-03-30T22:30").astype("datetime64[s]").astype(float).item()
    counting = Stored(timezone="Europe/Berlin")
    counting.process([Post(f"{n}", "b", evening + n * HOUR, "printer") for n in range(26)])
    counts = {str(day): sum(of.values()) for (_, day), of in counting.counts("b").items()}
    assert counts == {"2024-03-30": 1, "2024-03-31": 23, "2024-04-01": 2}


def everything(stored, board):
    """All that is stored, with the archive unpacked."""
    tables = [stored.table(board, part) for part in ("facts", "recent", "derived", "days")]
    return repr([tables, list(posts_in_order(board, stored.table(board, "posts")))])


@pytest.mark.parametrize("later_posts", [0, 300])
def test_a_forgotten_author_leaves_no_name_or_text_and_counts_again_if_they_post(later_posts):
    counting = Stored()
    counting.process([Post("mine", "b", NOW, "my secret is kept here", "", "t", "handle-x")])
    counting.process([Post(f"{n}", "b", NOW + n, "other") for n in range(later_posts)])
    assert "handle-x" in everything(counting, "b")
    assert not counting.restart().process([Forget("b", "handle-x")]).unknown
    assert "handle-x" not in everything(counting, "b")
    assert "my secret" not in everything(counting, "b")
    assert [kind for kind, _ in counting.counts("b")] == ["terms"]
    counting.process([Post("again", "b", NOW + HOUR, "hello", author="handle-x")])
    assert [kind for kind, _ in counting.counts("b")] == ["terms", "users"]


def test_a_request_to_forget_that_matches_nothing_is_noted():
    records = [
        Post("1", "b", NOW, "words", author="Ann"),
        Forget("b", "ann"),
        Forget("c"),
        Forget("b", "Ann"),
    ]
    assert Stored().process(records).unknown == [1, 2]


def with_an_outage():
    posts = [replace(post, board=BOARD, created_at=NOW + post.created_at) for post in threads(*OUTAGE)]
    return [*usual(NOW - 20 * DAY, NOW), *posts]


def test_a_topic_is_told_anew_without_each_author_who_is_forgotten():
    stored, posts = Stored(), with_an_outage()
    last, gone = stored.process(posts).topics[-1], []
    while last.evidence:
        gone += [post for post in posts if post.id == last.evidence[0].post_id]
        [told] = stored.restart().process([Forget(BOARD, gone[-1].author)]).topics
        assert (told.topic_id, told.version) == (last.topic_id, last.version + 1)
        assert not any(post.title in repr(told) or repr(post.author) in repr(told) for post in gone)
        last = told
    assert (len(gone), last.headline, last.terms) == (len(OUTAGE), "", [])


def test_an_erased_board_closes_its_topics_without_their_words_and_never_uses_their_ids_again():
    stored, posts = Stored(), with_an_outage()
    first = stored.process(posts).topics
    closed = stored.restart().process([Forget(BOARD)]).topics
    assert first[-1].topic_id in {topic.topic_id for topic in closed}
    assert {(topic.change, topic.headline, *topic.terms, *topic.evidence) for topic in closed} == {
        ("closed", "")
    }
    again = stored.restart().process(posts).topics
    assert len(again) == len(first)
    assert not {topic.topic_id for topic in again} & {topic.topic_id for topic in first}


def test_a_board_silent_for_its_whole_retention_is_gone_and_starts_anew():
    counting = Stored(retention_days=10)
    counting.process([Post("1", "b", NOW, "printer")])
    counting.restart().process([Tick("b", NOW + 12 * DAY)])
    assert everything(counting, "b") == everything(Stored(), "b")
    assert not counting.process([Post("1", "b", NOW + 13 * DAY, "printer")]).duplicates
    assert counting.detector.boards["b"].ledger.is_warming_up


def test_state_stops_growing_once_the_retention_is_reached():
    counting, sizes = Stored(retention_days=10), []
    for week in range(16):
        counting.process(usual(NOW + 7 * week * DAY, NOW + 7 * (week + 1) * DAY, 60))
        sizes.append(len(everything(counting, BOARD)))
    assert sum(sizes[10:]) < 1.15 * sum(sizes[4:10])


def test_a_date_of_zero_west_of_greenwich_is_counted_on_the_last_day_of_1969():
    counting = Stored(timezone="America/Havana")
    counting.process([Post("1", "b", 0.0, "printer " * 200), Tick("b", 3 * DAY)])
    assert [str(day) for _, day in counting.counts("b")] == ["1969-12-31"]
    assert counting.detector.boards["b"].ledger.memory.tallies.size[0] == 0


def wild_log(random):
    """Odd texts, leaps of time, late posts and erasures, from the first second of Unix time on."""
    texts = [
        "site is down, same here",
        "earthquake now!",
        "地震了 我也是",
        "",
        "İİİ outage",
        "x" * 20_000,
        "\0\ud800",
    ]
    texts += [post.text for post in usual(NOW, NOW + DAY)]
    now = random.choice([0.0, NOW])
    for number in range(800):
        now += random.choice([0, 1, 30, 300, 3000] * 30 + [4 * DAY, 12 * DAY])
        author, luck = f"a{random.randrange(40)}", random.random()
        if luck < 0.05:
            yield Forget("b", author) if luck < 0.03 else Tick("b", now)
            continue
        at = max(0.0, now - random.choice([0] * 30 + [HOUR, 9 * HOUR, 2 * DAY, 20 * DAY, -DAY, -30 * DAY]))
        title, thread = (
            random.choice([""] * 5 + texts[:5]),
            random.choice(["", f"t{number // 20}", f"n{number}"]),
        )
        yield Post(f"{random.randrange(5000)}", "b", at, random.choice(texts), title, thread, author)


@pytest.mark.parametrize("method", ["live", "paper"])
@pytest.mark.parametrize("seed", range(3))
def test_a_wild_log_gives_the_same_messages_across_restores(method, seed):
    settings = {"method": method, "sensitivity": 4, "retention_days": 10, "timezone": "America/Havana"}
    settings["paper"] = PaperSettings(term_sum=10)
    log, stopping, straight = list(wild_log(Random(seed))), Stored(**settings), Stored(**settings)
    outputs = [stopping.restart().process(piece) for piece in pieces(log, Random(seed), 30)]
    assert messages(outputs) == messages([straight.process(log)]) != {}
    assert stopping.counts("b") == straight.counts("b")
