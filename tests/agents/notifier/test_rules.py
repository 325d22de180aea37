import random
from collections import Counter

import msgspec
import pytest

from agents.notifier.rules import DestinationMemory, Rules, rank
from agents.notifier.settings import NotifySettings
from detection.records import DAY, HOUR
from tests.agents.notifier.events import NOON, event

MORNING = NOON + 21 * HOUR


def rules(destination="chat", memory=None, mutes=(), **settings):
    own = msgspec.convert({"to": ["chat"]} | settings, NotifySettings)
    return Rules(destination, own, memory or DestinationMemory(), mutes)


def waiting(ours):
    """For the digest."""
    return [topic.topic_id for topic in sorted(ours.memory.digest.values(), key=rank)]


def told(notifications):
    return [(sent.kind, [topic.topic_id for topic in sent.topics]) for sent in notifications if sent]


def test_an_emergency_pages_at_once_with_its_counts_and_links():
    page = rules(page_url="https://watch.example.org/").take(event(terms=["login", "503"]), NOON)
    assert page.title == "Emergency on b: Login is down"
    assert page.text.splitlines() == [
        "5 posts by 4 authors in 1 thread since 15 Mar 11:58 UTC.",
        "Uses in a day: login 12 (usually 0.5), 503 12 (usually 0.5).",
        "https://forum.example.org/t/1",
        "https://watch.example.org/#topic=t1",
    ]


def test_a_topic_pages_once_however_its_type_swings():
    ours = rules()
    life = [
        event(type="general"),
        event(version=2, was="general"),
        event(version=3, post_count=500),
        event(type="popular", version=4, was="emergency"),
        event(version=5, was="popular"),
    ]
    assert [bool(ours.take(step, NOON)) for step in life] == [False, True, False, False, False]
    assert ours.release(MORNING) == waiting(ours) == []


def test_the_rest_waits_for_the_digest_in_its_latest_state():
    ours = rules()
    events = [event("a", "general"), event("b", "popular"), event("a", "general", version=2, post_count=9)]
    assert told(ours.take(one, NOON) for one in events) == []
    assert (waiting(ours), ours.memory.digest["a"].post_count) == (["b", "a"], 9)
    ours.memory.digest.clear()
    ours.take(event("a", "general", version=3, at=MORNING), MORNING)
    assert waiting(ours) == []


def test_history_wakes_nobody():
    ours = rules()
    history = [
        event("last week", at=NOON - 7 * DAY),
        event("this morning", at=NOON - HOUR - 1),
        event("last week", version=2, post_count=99),
        event("this morning", version=2, post_count=6),
    ]
    assert told(ours.take(one, NOON) for one in history) == []
    assert waiting(ours) == ["this morning"]


def test_an_emergency_that_was_missed_pages_if_it_flares_up():
    ours = rules()
    assert not ours.take(event(at=NOON - 2 * HOUR), NOON)
    assert ours.take(event(version=2, post_count=10), NOON).kind == "emergency"
    assert ours.release(MORNING) == waiting(ours) == []


def test_one_story_on_several_boards_is_one_page_and_one_follow_up():
    ours = rules()
    arrivals = [
        (0, event("a", board="north", terms=["earthquake", "shaking", "felt"])),
        (60, event("b", board="south", terms=["Earthquake", "windows"])),
        (120, event("c", board="east", terms=["login", "down", "felt"])),
        (500, event("d", board="west", terms=["big earthquake", "shaking"])),
    ]
    pages = [ours.take(one, NOON + delay) for delay, one in arrivals]
    assert told(pages) == [("emergency", ["a"]), ("emergency", ["c"])]
    [follow_up] = ours.release(ours.next_due)
    assert (told([follow_up]), follow_up.title[:16]) == ([("follow-up", ["b", "d"])], "Also on 2 boards")
    assert ours.release(MORNING) == waiting(ours) == []
    assert ours.take(event("e", at=MORNING, terms=["earthquake"]), MORNING).kind == "emergency"


def test_each_destination_hears_of_its_own_boards_and_types():
    routes = [
        {"to": ["pager"], "types": ["emergency"]},
        {"to": ["south"], "boards": ["R/south*"]},
    ]
    events = [
        event("a", board="r/north", terms=["quake"]),
        event("b", board="r/southwest", terms=["quake"]),
        event("c", "popular", board="r/south"),
        event("d", board="r/north", at=NOON - 2 * HOUR),
    ]

    def heard(destination):
        ours = rules(destination, routes=routes)
        return told([*(ours.take(one, NOON) for one in events), *ours.release(MORNING)]), waiting(ours)

    assert heard("pager") == ([("emergency", ["a"]), ("follow-up", ["b"])], [])
    assert heard("south") == ([("emergency", ["b"])], ["c"])
    assert heard("chat") == (heard("pager")[0], ["d", "c"])


@pytest.mark.parametrize(
    ("mute", "is_muted"),
    [
        ({"mute_topics": ["t1"]}, True),
        ({"mute_boards": ["b*"]}, True),
        ({"mute_terms": ["DRILL"]}, True),
        ({"mute_terms": ["地震"]}, True),
        ({"mute_terms": ["rill"]}, False),
        ({"mute_terms": ["weak"]}, False),
        ({"mute_boards": ["c"]}, False),
    ],
)
def test_muting(mute, is_muted):
    page = rules(**mute).take(event(terms=["fire drill", "大地震", "alarm", "weak"]), NOON)
    assert (page is None) == is_muted


@pytest.mark.parametrize(("muted", "term"), [("кот", "котировки"), ("ber", "über"), ("caf", "café")])
def test_a_muted_word_hides_no_longer_one_in_any_alphabet(muted, term):
    assert rules(mute_terms=[muted]).take(event(terms=[term]), NOON)
    assert not rules(mute_terms=[term.upper()]).take(event(terms=[term]), NOON)


def test_a_page_is_cleared_and_its_headline_dropped_even_if_no_event_follows():
    ours = rules()
    ours.take(event(), NOON)
    assert ours.next_due == NOON + 45 * DAY
    assert told(ours.release(ours.next_due)) == [("resolved", ["t1"])]
    assert ours.memory.incidents == []


def test_what_was_told_before_the_store_was_lost_is_not_told_again():
    ours = rules()
    for one in event("a"), event("b", "general"):
        assert not ours.take(one, NOON, told_before=True)
    assert not ours.take(event("a", version=3, was="general"), NOON)
    assert ours.release(MORNING) == waiting(ours) == []


@pytest.mark.parametrize("seed", range(10))
def test_replayed_events_and_restarts_change_nothing_and_memory_drains(seed):
    rng = random.Random(seed)
    versions, types, log = Counter(), {}, []
    for minute in range(0, 3000, 10):
        topic_id, kind = str(rng.randrange(minute // 30 + 1)), rng.choice(["emergency", "general", "general"])
        versions[topic_id] += 1
        was = types.get(topic_id) if types.get(topic_id) != kind else None
        types[topic_id] = kind
        terms = [rng.choice("abcdefgh")]
        log.append(
            event(topic_id, kind, at=NOON + 60 * minute, version=versions[topic_id], was=was, terms=terms)
        )

    def run(rewind):
        ours, sent = rules(), []
        for index, latest in enumerate(log):
            now = latest.at.timestamp()
            sent += [ours.take(one, now) for one in log[max(index - rewind(), 0) : index + 1]]
            sent += ours.release(now)
            ours.memory = msgspec.msgpack.decode(msgspec.msgpack.encode(ours.memory), type=DestinationMemory)
        sent += ours.release(NOON + 99 * DAY)
        assert ours.memory == DestinationMemory(digest=ours.memory.digest)
        return [notification for notification in sent if notification], waiting(ours)

    undisturbed, for_digest = run(lambda: 0)
    assert run(lambda: rng.choice([0, 1, 20])) == (undisturbed, for_digest)
    pages = [topics for kind, topics in told(undisturbed) if kind in ("emergency", "follow-up")]
    paged = [topic_id for topics in pages for topic_id in topics]
    assert sorted(paged) == sorted({one.topic_id for one in log if one.type == "emergency"})
    assert len({notification.id for notification in undisturbed}) == len(undisturbed)
