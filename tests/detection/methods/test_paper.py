from collections import Counter, defaultdict
from itertools import count
from random import Random

import numpy as np
import pytest

from detection.detector import Detector
from detection.jit.tables import rows_of
from detection.kernel.memory import IS_TERM
from detection.methods.paper import PaperMethod
from detection.paper.bursty import bursty_features
from detection.paper.communities import find_communities
from detection.records import DAY, Forget, Post, Tick
from detection.settings import BoardSettings, PaperSettings
from tests import chen
from tests.stored import Stored

START = 20_000 * DAY
WORDS = [f"zq{first}{second}x" for first in "bcdf" for second in "bcdfgh"]
# Low enough for a small forum to have many bursty terms and core users.
SMALL = PaperSettings(span_days=6, term_sum=12, user_sum=6)


def detector_of(method="paper", paper=PaperSettings()):  # noqa: B008
    return Detector(lambda _: BoardSettings(method=method, paper=paper))


def random_days(seed, days=40):
    """Each day's posts. Subjects come and go, each with its own words and people."""
    random, ids = Random(seed), count()
    subjects = [
        (random.sample(WORDS, 4), [f"user{n}" for n in random.sample(range(20), 4)]) for _ in range(6)
    ]
    for day in range(days):
        posts = []
        for words, people in random.sample(subjects, random.randint(0, 3)):
            thread = f"t{next(ids)}"
            for number in range(random.choice([1, 2, 12])):
                text, title = (" ".join(random.choices(words, k=size)) for size in (3, 0 if number else 2))
                at = START + day * DAY + len(posts) * 60
                posts.append(Post(f"p{next(ids)}", "b", at, text, title, thread, random.choice(people)))
        yield posts


def tally(days):
    """Trajectories and places, of terms and of users."""
    counts, places = defaultdict(lambda: [0] * len(days)), defaultdict(set)
    for day, posts in enumerate(days):
        for post in posts:
            weighted = post.title.split() * 5 + post.text.split() * (2 if post.title else 1)
            for word, weight in Counter(weighted).items():
                counts[word][day] += weight
                places[word].add(post.id)
            counts[post.author][day] += 5 if post.title else 1
            places[post.author].add(post.thread_id)
    return counts, places


def plain_groups(days, prefix, least_sum, least_dev, order):
    counts, places = tally(days)
    scores = {
        name: chen.score(counts[name], least_sum, least_dev) for name in counts if name.startswith(prefix)
    }
    scores = {name: score for name, score in scores.items() if score is not None}
    # The paper leaves the order of equal scores open.
    assert sorted(order) == sorted(scores)
    assert [scores[name] for name in order] == pytest.approx(sorted(scores.values(), reverse=True))
    return chen.figure_1(order, {name: chen.dev_vector(counts[name]) for name in scores}, places)


@pytest.mark.parametrize("seed", range(8))
def test_each_nights_groups_and_communities_equal_a_batch_computation(seed):
    detector, days, largest = detector_of(paper=SMALL), [[]] * 6, Counter()
    detector.process([Post("first", "b", START)])
    board = detector.boards["b"]
    for day, posts in enumerate(random_days(seed)):
        detector.process([*posts, Tick("b", START + (day + 1) * DAY)])
        days, ledger = [*days[1:], posts], board.ledger

        def names(keys, ledger=ledger):
            return [*map(ledger.name, rows_of(ledger.memory.features, np.array([*keys], np.uint64)))]

        terms = [*map(ledger.name, bursty_features(ledger.memory, IS_TERM, SMALL).features)]
        groups = [set(names(group.terms)) for group in PaperMethod(board.tracker).groups()]
        assert groups == [*map(set, plain_groups(days, "zq", 12, 0.3, terms))]

        found = find_communities(ledger)
        communities = [
            set(names(key for key in found if found[key] == n)) for n in dict.fromkeys(found.values())
        ]
        assert communities == [*map(set, plain_groups(days, "user", 6, 0.35, names(found)))]
        largest |= Counter(
            terms=max(map(len, groups), default=0), users=max(map(len, communities), default=0)
        )
    assert min(largest["terms"], largest["users"]) > 1


@pytest.mark.parametrize("method", ["live", "paper"])
@pytest.mark.parametrize("seed", range(4))
def test_the_open_daily_segments_equal_a_batch_computation_despite_late_posts(method, seed):
    random, detector, days = Random(seed), detector_of(method, SMALL), [[]] * 6
    detector.process([Post("first", "b", START)])
    open_terms, held_back, seen = set(), [], 0
    for day, posts in enumerate(random_days(seed)):
        late, held_back = held_back, [post for post in posts if not post.title and random.random() < 0.2]
        posts = [post for post in posts if post not in held_back]
        days = [*days[1:-1], days[-1] + late, posts]
        messages = detector.process([*posts, *late, Tick("b", START + (day + 1) * DAY)]).terms
        counts, _ = tally(days)
        last = {word: chen.segments(counts[word])[-1][2:] for word in WORDS if counts[word][-1]}
        for message in (message for message in messages if message.kind == "daily"):
            if message.change == "closed":
                open_terms.remove(message.term)
            else:
                open_terms.add(message.term)
                assert (message.sum, message.dev) == pytest.approx(last[message.term], abs=1e-3)
        assert open_terms == {word for word, (total, dev) in last.items() if total > 12 and dev > 0.3}
        seen += len(open_terms)
    assert seen


@pytest.mark.parametrize("method", ["live", "paper"])
@pytest.mark.parametrize("seed", range(3))
def test_batch_sizes_and_restarts_change_no_topic_or_community(method, seed):
    random, posts = Random(seed), [post for day in random_days(seed) for post in day]
    whole = detector_of(method, SMALL).process(posts).topics
    stored, pieces = Stored(method=method, paper=SMALL), []
    while posts:
        size = random.randint(1, 15)
        pieces, posts = pieces + stored.restart().process(posts[:size]).topics, posts[size:]
    assert pieces == whole
    assert any(topic.community for topic in whole)


def talk(day, title, authors, threads=1):
    """Each thread is opened by the next author, and all the others reply."""
    return [
        Post(
            f"{day}-{thread}-{turn}-{title}",
            "b",
            START + day * DAY + 600 * thread + turn,
            title,
            "" if turn else title,
            f"{day}-{thread}-{title}",
            authors[(thread + turn) % len(authors)],
        )
        for thread in range(threads)
        for turn in range(len(authors))
    ]


def crowd(size, name="reader"):
    return [f"{name}{number}" for number in range(size)]


def topics_of(posts, until_day):
    posts = sorted(posts, key=lambda post: post.created_at)
    return detector_of().process([*posts, Tick("b", START + until_day * DAY)]).topics


def test_two_stories_of_one_day_are_two_topics_at_its_close():
    stories = ["volcano ash", "football referee"]
    posts = [post for title in stories for post in talk(0, title, ["ann"]) + talk(5, title, crowd(30), 4)]
    topics = topics_of(posts, 6)
    assert [(topic.headline, topic.method, topic.change) for topic in topics] == [
        (title, "paper", "opened") for title in stories
    ]
    for topic in topics:
        assert (topic.at.timestamp(), topic.started_at.timestamp()) == (START + 6 * DAY, START + 5 * DAY)
        assert (topic.post_count, topic.thread_count, topic.author_count) == (120, 4, 30)


def test_a_term_with_one_segment_cannot_burst():
    assert topics_of(talk(4, "volcano ash", ["ann"]) + talk(5, "volcano ash", crowd(30), 4), 6) == []


def test_a_story_of_several_days_is_one_topic_and_is_not_told_again():
    days = [post for day in (5, 6, 7) for post in talk(day, "volcano ash", crowd(30), 4)]
    topics = topics_of(talk(2, "volcano ash", ["ann"]) + days + talk(9, "volcano ash", ["ann"]), 30)
    assert len({topic.topic_id for topic in topics}) == 1
    assert [topic.at.timestamp() for topic in topics] == [START + (6 + n) * DAY for n in range(len(topics))]
    assert (topics[-1].change, topics[-1].post_count) == ("closed", 361)


def test_a_full_board_makes_room_for_new_stories(monkeypatch):
    for module in "methods.paper", "topics.tracker":
        monkeypatch.setattr(f"detection.{module}.MAX_OPEN_TOPICS", 2)
    stories = {"kitten": 3, "football": 4, "guitar": 5}
    posts = [
        post
        for title, day in stories.items()
        for post in talk(0, title, ["ann"]) + talk(day, title, crowd(30), 4)
    ]
    assert [(topic.headline, topic.change) for topic in topics_of(posts, 6)][-3:] == [
        ("kitten", "closed"),
        ("guitar", "opened"),
        ("football", "updated"),
    ]


def pushed_by(authors, threads):
    return talk(0, "miracle coin", authors[:3]) + talk(5, "miracle coin", authors, threads)


def test_a_topic_pushed_by_a_tiny_circle_shows_it():
    [topic] = topics_of(pushed_by(crowd(3, "shill"), 24) + talk(5, "miracle coin?", crowd(8)), 6)
    assert (sorted(topic.community.authors), topic.community.share) == (crowd(3, "shill"), 72 / 80)


def test_a_topic_of_passers_by_has_no_community():
    [topic] = topics_of(pushed_by(crowd(30), 4), 6)
    assert topic.community is None


def test_a_forgotten_author_leaves_the_community():
    detector = detector_of()
    detector.process([*pushed_by(crowd(3, "shill"), 24), Tick("b", START + 6 * DAY), Forget("b", "shill0")])
    [topic] = detector.process([*talk(6, "miracle coin", ["shill1"]), Tick("b", START + 7 * DAY)]).topics
    assert topic.community.authors == ["shill1", "shill2"]
