"""What a trigger hands to the judge: some posts, and named features, of which the shared ones are here."""

from collections.abc import Callable, Mapping
from math import log, log1p
from typing import Any, NamedTuple

import numpy as np

from detection.jit.compiled import inner
from detection.jit.tables import Row, Rows, Table, add, append, clear, rank
from detection.kernel.counts.heat import lasting_strength
from detection.kernel.memory import OPENS, PEAK_DAYS, Memory, Scratch
from detection.kernel.search.likeness import likeness
from detection.records import HOUR
from detection.text.reader import LETTERS, SCORES
from detection.tuning import Search


class SharedFeatures(NamedTuple):
    # How far the trigger's own measure is above its bar; the peak that this reaches on one day in seven; and
    # the difference.
    strength: float
    usual_peak: float
    above_usual: float
    log_size: float
    span: float
    # The alarm of the three most alarming posts.
    first_alarm: float
    second_alarm: float
    third_alarm: float
    # What their threads' titles say, on average.
    title_report: float
    title_disaster: float
    # Their mean alarm against the board's usual, and that usual.
    level: float
    usual_alarm: float
    # How rare such alarm is on the board.
    rarity: float
    cohesion: float
    # Shares of the posts: in a thread of their own or none, opening one, and just after an unrelated one.
    apart: float
    opening: float
    batched: float
    # The share of them that say just what an earlier one said, as reposts and short adverts do.
    repeated: float
    # How much their authors usually write, and the share of the board's posts that are replies.
    habit: float
    reply_share: float
    # The bursting of the terms that they share: the best term's, its share of the posts, and all terms'.
    term_strength: float
    term_share: float
    terms_strength: float


class Recipe(NamedTuple):
    """Names of features, each after "+" or "-" if the odds may only rise or only fall with it.

    A few hundred stories can tell neither which of many features matter nor which way they point.
    """

    linear: str = ""
    trees: str = ""
    # A candidate with less of one of these features is never right.
    least: Mapping[str, float] = {}
    # Its topics are mostly trouble, so sets that label only emergencies can teach it too.
    is_of_trouble: bool = False


# For recipes: the features of what a candidate's posts say, and of how they are spread and related.
TONE = """
+mean_report +most_report +mean_confirmation +mean_acknowledgement +most_acknowledgement +mean_protest
+mean_disaster +most_disaster mean_problem -mean_advert -mean_praise -mean_launch +first_alarm +second_alarm
+third_alarm +level +title_report +title_disaster
"""
SHAPE = """
+strength +above_usual -usual_peak +log_size -span +cohesion apart opening -batched -repeated habit
+term_strength +term_share +terms_strength
"""


class Trigger(NamedTuple):
    """One way of finding posts that may be a topic. docs/triggers.md shows how to add one."""

    name: str
    # Compiled code, which is called for each post with the post's row and the trigger's own number.
    # It may `propose` one candidate.
    find: Callable[[Memory, Scratch, int, int, Search], None]
    # What it adds with `add_features`, in that order.
    own_features: tuple[str, ...]
    # A sentence for people, from the features.
    why: Callable[[Mapping[str, float]], str]
    # How the judge is fitted for it. Without a recipe for a question, the answer is no.
    topic: Recipe | None
    emergency: Recipe | None
    # For a new trigger: the chance of a topic that all its candidates get from a judge that was not fitted
    # for it. They are then never emergencies. Without this, such a judge is refused.
    unfitted_chance: float | None = None

    @property
    def features(self) -> tuple[str, ...]:
        scores = (f"{how}_{name}" for name in LETTERS for how in ("mean", "most"))
        return (*scores, *SharedFeatures._fields, *self.own_features)


@inner
def log_chance(chance: float) -> float:
    """Evidence multiplies, so the judge adds logarithms. Very small chances differ only by noise."""
    return log(chance + 0.02)


# For a recipe's `least`. On a calm board any burst is above the usual alarm, so an emergency also needs one
# post that is alarming by any standard.
ALARMED = {"level": 0.3, "first_alarm": log_chance(0.3)}


@inner
def add_features(candidate: Row, features: Any) -> None:
    for value in features:
        candidate.features[candidate.feature_count] = value
        candidate.feature_count += 1


@inner
def stands_out(state: Row, trigger: int, strength: float, leeway: float) -> bool:
    """Records a strength towards the trigger's peak of today, and says whether it is worth a candidate.

    It must be at least 0, and no more than `leeway` under the trigger's usual peak on this board.
    """
    today = state.today % PEAK_DAYS
    state.peaks[trigger, today] = max(state.peaks[trigger, today], strength)
    return bool(strength >= max(0.0, state.usual_peaks[trigger] - leeway))


@inner
def propose(memory: Memory, scratch: Scratch, trigger: int, strength: float, search: Search) -> Row:
    """Makes a candidate of `scratch.members`. The trigger then adds its own features."""
    state, posts = memory.state[0], memory.posts.rows
    candidate, size = scratch.candidates.rows[append(scratch.candidates)], scratch.members.size[0]
    candidate.trigger, candidate.size, candidate.feature_count = trigger, size, 0
    rows = candidate.posts[:size]
    for place in range(size):
        rows[place] = scratch.members.rows[place].row
    for score in range(SCORES):
        total = most = 0.0
        for row in rows:
            total, most = total + posts[row].scores[score], max(most, posts[row].scores[score])
        add_features(candidate, (log_chance(total / size), log_chance(most)))

    earliest, opening, habit, alarms = state.clock, 0.0, 0.0, scratch.ranked
    alarms.size[0], level, title_report, title_disaster = 0, 0.0, 0.0, 0.0
    rarity = 0.0
    for row in rows:
        post = posts[row]
        rarity += post.rarity
        earliest, opening, habit = (
            min(earliest, post.at),
            opening + (post.flags & OPENS > 0),
            habit + post.habit,
        )
        level, thread = level + post.level, memory.threads.rows[post.thread]
        title_report, title_disaster = (
            title_report + thread.title_report,
            title_disaster + thread.title_disaster,
        )
        rank(alarms, 3, row, post.alarm)
    cohesion, apart, batched, repeated = _ties(memory, rows, search)
    term_strength, term_share, terms_strength = _shared_terms(memory, scratch, rows)
    group = SharedFeatures(
        min(strength, search.most_strength),
        np.float64(state.usual_peaks[trigger]),
        strength - state.usual_peaks[trigger],
        log(size),
        log(0.1 + (state.clock - earliest) / HOUR),
        _alarm(alarms, 0),
        _alarm(alarms, 1),
        _alarm(alarms, 2),
        log_chance(title_report / size),
        log_chance(title_disaster / size),
        level / size,
        state.usual_alarm,
        rarity / size,
        cohesion,
        apart / size,
        opening / size,
        batched / size,
        repeated / size,
        habit / size,
        state.reply_share,
        term_strength,
        term_share,
        terms_strength,
    )
    add_features(candidate, group)
    return candidate


@inner
def _alarm(alarms: Table, place: int) -> float:
    return log_chance(alarms.rows[place].score if place < alarms.size[0] else 0.0)


@inner
def _ties(memory: Memory, rows: Rows, search: Search) -> tuple[float, float, float, float]:
    """The mean likeness of two posts, their threads, and how many came in a batch or repeat another."""
    posts, meanings = memory.posts.rows, memory.meanings.rows
    total = threads = batched = repeated = 0.0
    for row in rows:
        is_first, is_batched, is_repeat = True, False, False
        for other in rows:
            if other < row:
                alike = likeness(meanings[row].vector, meanings[other].vector)
                total, is_repeat = total + alike, is_repeat or alike > search.repeat
                is_together = posts[row].thread == posts[other].thread
                is_first &= not (is_together and memory.threads.rows[posts[row].thread].key)
                is_batched |= not is_together and posts[row].at - posts[other].at < search.batch_gap
        threads, batched, repeated = threads + is_first, batched + is_batched, repeated + is_repeat
    return 2 * total / max(1, len(rows) * (len(rows) - 1)), threads, batched, repeated


@inner
def _shared_terms(memory: Memory, scratch: Scratch, rows: Rows) -> tuple[float, float, float]:
    uses = scratch.sums
    clear(uses)
    for row in rows:
        post = memory.posts.rows[row]
        for token in memory.tokens.rows[post.first_token : post.first_token + post.token_count]:
            if token.weight:
                add(uses, token.feature, 1.0)
    best = best_share = total = 0.0
    for term in uses.members[: uses.size[0]]:
        if uses.values[term] > 1:
            strength = lasting_strength(memory.state[0], memory.features.rows[term])
            share = uses.values[term] / len(rows)
            total += strength * share**2
            if strength * share > best * best_share:
                best, best_share = strength, share
    return log1p(best), best_share, log1p(total)


@inner
def has_voice(posts: Rows, group: Table, voice: int) -> bool:
    for member in group.rows[: group.size[0]]:  # noqa: SIM110
        if posts[member.row].voice == voice:
            return True
    return False


@inner
def review_peaks(state: Row, ranked: Table) -> None:
    """As a day begins: each trigger's usual peak is what one day in seven exceeds."""
    state.peak_days = days = min(PEAK_DAYS, state.peak_days + 1)
    for trigger in range(len(state.usual_peaks)):
        ranked.size[0] = 0
        for day in range(PEAK_DAYS):
            rank(ranked, 1 + days // 7, day, state.peaks[trigger, day])
        state.usual_peaks[trigger] = ranked.rows[ranked.size[0] - 1].score
        state.peaks[trigger, state.today % PEAK_DAYS] = 0
