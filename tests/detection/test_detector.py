"""The invariants: a board's messages follow from its log alone, and all that it keeps is bounded."""

from collections import Counter, defaultdict
from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from burstwatch.demo.stories import forum
from detection.errors import BurstwatchError
from detection.keys import name_key
from detection.records import DAY, HOUR, Forget, Post, Tick
from detection.settings import PaperSettings
from detection.snapshot import COUNT
from detection.text import term_key
from tests.boards import NOW, detector, usual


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
    whole, in_pieces = detector().process(messy_log(seed)), detector()
    outputs = [in_pieces.process(piece) for piece in pieces(messy_log(seed), Random(seed), 5 + 100 * seed)]
    assert messages(outputs) == messages([whole])
    assert sum(len(output.rejected) for output in outputs) == len(whole.rejected) > 0
    assert sum(output.duplicates for output in outputs) == whole.duplicates > 0
    assert any(topic.cue >= 0.5 for topic in whole.topics)
    assert whole.terms


@pytest.mark.parametrize("seed", range(2))
def test_a_stop_and_restore_at_any_post_changes_nothing(seed):
    log, stored, outputs = messy_log(seed), {}, []
    # Stops are sparse in the quiet weeks, and come after every few posts of the outage at the end.
    for piece in [*pieces(log[:-120], Random(seed), 200), *pieces(log[-120:], Random(seed), 1)]:
        fresh = detector()
        for board in {record.board for record in piece} & stored.keys():
            fresh.restore(board, stored[board])
        outputs.append(fresh.process(piece))
        stored |= {snapshot.board: snapshot.working for snapshot in fresh.snapshots()}
    assert messages(outputs) == messages([detector().process(log)])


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


def stored_counts(snapshots):
    days = defaultdict(Counter)
    for day in (day for snapshot in snapshots for day in snapshot.days):
        if not day.late:
            days[day.kind, day.day].clear()
        for key, count in np.frombuffer(day.rows, COUNT).tolist():
            days[day.kind, day.day][key] += count
    return days


@pytest.mark.parametrize("seed", range(3))
def test_day_counts_equal_a_plain_recount_with_late_and_resent_posts(seed):
    random, words, posts = Random(seed), ["printer", "nozzle", "filament", "sensor"], []
    for number in range(300):
        at = NOW + number * HOUR - random.choice([0, 0, 0, HOUR, 3 * DAY])
        title, text = (" ".join(random.choices(words, k=size)) for size in (2, 4))
        posts.append(Post(f"p{number}", "b", at, text, title, f"t{number // 5}", f"u{random.randint(0, 5)}"))
    expected = defaultdict(Counter)
    for number, post in enumerate(posts):
        day, opens = np.datetime64(int(post.created_at), "s").item().date(), number % 5 == 0
        weighted = post.title.split() * 5 + post.text.split() * 2 if opens else post.text.split()
        expected["terms", day].update(map(term_key, weighted))
        expected["users", day][name_key(post.author)] += 5 if opens else 1

    counting, snapshots = detector(), []
    for piece in pieces(posts + random.sample(posts, 20), random, 10):
        counting.process(piece)
        snapshots += counting.snapshots()
    assert stored_counts(snapshots) == expected


def test_days_follow_the_time_zone_through_a_change_of_the_clocks():
    evening = np.datetime64("2024-03-30T22:30").astype("datetime64[s]").astype(float)
    counting = detector(timezone="Europe/Berlin")
    counting.process([Post(f"{n}", "b", evening + n * HOUR, "printer") for n in range(26)])
    counts = {str(day): sum(of.values()) for (_, day), of in stored_counts(counting.snapshots()).items()}
    assert counts == {"2024-03-30": 1, "2024-03-31": 23, "2024-04-01": 2}


def test_stored_days_refuse_another_time_zone_and_damage():
    counting = detector()
    counting.process([Post("1", "b", NOW, "printer")])
    working = counting.boards["b"].working()
    with pytest.raises(BurstwatchError, match="stored in UTC"):
        detector(timezone="Asia/Tokyo").restore("b", working)
    with pytest.raises(BurstwatchError, match="damaged"):
        detector().restore("b", working[:-9])


def test_a_forgotten_author_leaves_no_name_or_text():
    counting = detector()
    counting.process(
        [Post("1", "b", NOW, "my secret is kept here", "", "t", "handle-x"), Post("2", "b", NOW, "other")]
    )
    assert b"handle-x" in counting.boards["b"].working()
    counting.process([Forget("b", "handle-x")])
    [snapshot] = counting.snapshots()
    assert b"handle-x" not in snapshot.working
    assert b"my secret" not in snapshot.working
    assert snapshot.forgotten_users == [name_key("handle-x")]
    assert [day.kind for day in snapshot.days] == ["terms"]


def test_a_board_silent_for_its_whole_retention_is_gone_and_starts_anew():
    counting = detector(retention_days=10)
    counting.process([Post("1", "b", NOW, "printer"), Tick("b", NOW + 12 * DAY)])
    assert [(snapshot.erased, snapshot.working) for snapshot in counting.snapshots()] == [(True, b"")]
    assert not counting.process([Post("1", "b", NOW + 13 * DAY, "printer")]).duplicates
    assert counting.boards["b"].ledger.is_warming_up


def test_state_stops_growing_once_the_retention_is_reached():
    counting, sizes = detector(retention_days=10), []
    for week in range(16):
        counting.process(usual(NOW + 7 * week * DAY, NOW + 7 * (week + 1) * DAY, 60))
        sizes += [len(snapshot.working) for snapshot in counting.snapshots()]
    assert sum(sizes[10:]) < 1.15 * sum(sizes[4:10])


def test_a_date_of_zero_west_of_greenwich_is_counted_on_the_last_day_of_1969():
    counting = detector(timezone="America/Havana")
    counting.process([Post("1", "b", 0.0, "printer " * 200), Tick("b", 3 * DAY)])
    assert [str(day) for _, day in stored_counts(counting.snapshots())] == ["1969-12-31"]
    assert counting.boards["b"].ledger.memory.tallies.size[0] == 0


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
        at = max(0.0, now - random.choice([0] * 9 + [HOUR, 2 * DAY, 20 * DAY]))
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
    log, outputs, working = list(wild_log(Random(seed))), [], b""
    for piece in pieces(log, Random(seed), 50):
        fresh = detector(**settings)
        if working:
            fresh.restore("b", working)
        outputs.append(fresh.process(piece))
        working = next((snapshot.working for snapshot in fresh.snapshots()), working)
    assert messages(outputs) == messages([detector(**settings).process(log)]) != {}
