"""Gives a topic its evidence, terms and headline."""

from bisect import bisect_right
from itertools import compress

import numpy as np

from detection.arrays import Integers
from detection.jit.tables import used
from detection.kernel.ledger import Ledger, PostText
from detection.kernel.memory import ERASED, OPENS
from detection.messages import Evidence, TopicTerm, utc
from detection.records import DAY
from detection.topics.evidence import MAX_EVIDENCE, choose_evidence, choose_terms, common_terms, count_uses
from detection.topics.headline import headline
from detection.topics.phrases import MOST_PARTS, Term, phrases
from detection.topics.sets import is_among, union
from detection.topics.tracked import Tracked
from detection.topics.vectors import Packed, centre_of, packed

MAX_TERMS = 10
# A day's posts describe a topic. A slow one needs some earlier posts too, and of a flood a sample will do.
_LEAST_POSTS, _MOST_POSTS = 20, 200
_OPENINGS_CITED = 5
_PHRASE_RARITY = 10


def describe_by(ledger: Ledger, topic: Tracked, posts: Integers, own: Integers) -> None:
    """Describes it by these rows, which have just raised it. `own` are all its rows."""
    cited = choose_evidence(ledger.memory, ledger.scratch, posts, packed(topic.centre))
    _describe(ledger, topic, cited.compress(is_among(cited, own)), packed(topic.centre), ledger.clock)


def describe_day(ledger: Ledger, topic: Tracked, own: Integers, until: float) -> bool:
    """Describes it by its posts of the 24 hours up to that time. Says whether the log has any."""
    memory, scratch = ledger.memory, ledger.scratch
    if not len(rows := _sample(ledger, np.sort(own), topic.shown_from, until)):
        return False
    # The paper's topic is its group of terms.
    centre = (
        packed(topic.centre) if ledger.settings.method == "paper" else common_terms(memory, scratch, rows)
    )
    if not len(centre.keys):
        centre = centre_of(memory, scratch, rows)
    opens = memory.posts.rows["flags"][rows] & OPENS > 0
    openings = choose_evidence(memory, scratch, rows[opens], centre)[: min(_OPENINGS_CITED, opens.sum())]
    others = choose_evidence(memory, scratch, rows, centre)
    cited = np.array(list(dict.fromkeys([*openings, *others[is_among(others, rows)]])), np.int64)
    _describe(ledger, topic, cited[:MAX_EVIDENCE], centre, until)
    return True


def _sample(ledger: Ledger, own: Integers, since: float, until: float) -> Integers:
    """One post for each voice, and the posts that open their threads."""
    log = ledger.memory.posts.rows
    own = own.compress(log["flags"][own] & ERASED == 0)
    dates = log["created_at"][own]
    rows = own.compress((dates >= since) & (dates <= until))
    rows = rows[-max(_LEAST_POSTS, int(np.sum(log["created_at"][rows] > until - DAY))) :]
    rows = np.sort(rows[np.unique(log["voice"][rows], return_index=True)[1]])
    rows = rows[:: len(rows) // _MOST_POSTS + 1]
    openings = own.compress((log["flags"][own] & OPENS > 0) & (dates >= since))
    return union(rows, openings[is_among(log["thread"][openings], log["thread"][rows])])


def _describe(ledger: Ledger, topic: Tracked, cited: Integers, centre: Packed, until: float) -> None:
    memory, texts = ledger.memory, [ledger.text(row) for row in cited.tolist()]
    features, scores = choose_terms(memory, ledger.scratch, cited, centre)
    words = [
        Term((feature,), ledger.name(feature), score)
        for feature, score in zip(features.tolist(), scores.round(3).tolist(), strict=True)
    ]
    topic.terms = _terms(ledger, words, phrases(words, texts), until)
    # A story that has turned into trouble must not keep the title of its happier days.
    alarm = memory.posts.rows["alarm"][cited] * topic.is_troubled
    grave = {text.title for text in compress(texts, alarm > alarm.max(initial=0) / 2)}
    # The post that gave it may have left the log, while its thread goes on.
    earlier = [PostText("", "", topic.headline_author, "", topic.headline, "")] * bool(topic.headline)
    lines = texts if any(text.title for text in texts) else texts + earlier
    topic.headline, topic.headline_author = headline(topic.terms, lines, grave)
    topic.evidence = [
        Evidence(
            text.id,
            text.thread_id or None,
            text.author or None,
            utc(at),
            text.url or None,
            text.title or text.excerpt,
        )
        for text, at in zip(texts, memory.posts.rows["created_at"][cited].tolist(), strict=True)
    ]
    topic.described_at, topic.described_size = until, topic.size


def _terms(ledger: Ledger, words: list[Term], joined: list[Term], until: float) -> list[TopicTerm]:
    """`joined` is the words, with some of them made into phrases."""
    distinct = {term.features: term for term in words + joined}
    counts = dict(zip(distinct, counted(ledger, list(distinct.values()), until), strict=True))
    terms = []
    for term in joined:
        its, parts = counts[term.features], [counts[feature,] for feature in term.features]
        # One title's phrase must not hide a word that everyone uses.
        terms += (
            parts if max(part.observed for part in parts) > _PHRASE_RARITY * max(its.observed, 1) else [its]
        )
    terms.sort(key=lambda term: -term.score)
    # An everyday word at its usual count says nothing of the topic.
    return ([term for term in terms if term.expected < max(term.observed, 1)] or terms)[:MAX_TERMS]


def counted(ledger: Ledger, terms: list[Term], until: float) -> list[TopicTerm]:
    times = used(ledger.memory.posts)["at"]
    posts = bisect_right(times, until) - bisect_right(times, until - DAY)
    features = [(term.features * MOST_PARTS)[:MOST_PARTS] for term in terms]
    uses = count_uses(ledger.memory, np.array(features, np.int64).reshape(-1, MOST_PARTS), posts, until)
    return [
        TopicTerm(term.text, term.score, *its)
        for term, its in zip(terms, uses.round(1).tolist(), strict=True)
    ]
