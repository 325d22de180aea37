"""All that compiled code knows of one board: a few tables of fixed-width rows.

Days are counted from 1970-01-01 in the board's time zone. Times are Unix seconds.
All of it is derived from the board's journal, so a change here only makes stored boards rebuild themselves.
"""

from typing import NamedTuple

import numpy as np

from detection.jit.references import by_reference
from detection.jit.tables import Keyed, Rows, Sums, Table, keyed, sums, table
from detection.text.meaning import DIMENSIONS
from detection.text.reader import SCORES


def _row(**fields: object) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()))


# Four counts that fade with time constants of 1, 24, 72 and 720 hours. See `counts.heat`.
_HEAT = {"hour": "f4", "day": "f4", "three_days": "f4", "month": "f4"}
HEAT = _row(**_HEAT)
# A mean over about the last thousand values.
MEAN = _row(value="f8", count="i8")

MAX_TRIGGERS, PEAK_DAYS, ALARM_STEPS = 8, 42, 16

STATE = _row(
    clock="f8",
    born_at="f8",
    posted_on="i8",
    today="i8",
    midnight="f8",
    next_hour="f8",
    # When the day ends. The loop returns to Python to close it before it takes any later post.
    due="f8",
    # `use` is what one use adds to a HEAT at the clock's time. `volume` is the HEAT of all the board's posts.
    use=HEAT,
    volume=HEAT,
    # The factors that turn a HEAT into its count before the present burst could have begun.
    earlier=HEAT,
    terms_per_post=MEAN,
    # Means over the last few thousand posts, and how many there have been. See `search.reports`.
    posts_read="i8",
    usual_alarm="f8",
    usual_support="f8",
    # The share of posts that reach each step of alarm.
    alarm_shares=("f4", ALARM_STEPS),
    reply_share="f8",
    usual_vector=("f4", DIMENSIONS),
    # Of all reports so far, one in 2 ** thinning enters `past`, whose rows are counted here by hour (UTC).
    reports="i8",
    thinning="i8",
    by_hour=("f4", 24),
    # Each trigger's strongest candidate on each of the last days, by day modulo their number.
    peaks=("f4", (MAX_TRIGGERS, PEAK_DAYS)),
    peak_days="i8",
    usual_peaks=("f4", MAX_TRIGGERS),
    # Rows that sweeps have taken off the front of `posts`. A post's serial is this plus its row.
    swept_posts="i8",
    swept_until="f8",
    kept_posts="i8",
    swept_on="i8",
    # Posts that have added only to their day's counts.
    history_posts="i8",
    # The clock when the present series of late posts began, and their earliest and latest dates.
    late_since="f8",
    late_first="f8",
    late_last="f8",
)

# Chen's word for anything with a trajectory: a term or a user.
FEATURE = _row(
    key="u8",
    **_HEAT,
    prior="f4",
    # A term's strength when the term trigger last proposed it.
    proposed="f4",
    today="u4",
    # A term's latest token, or a user's latest post.
    latest="i4",
    # Its excess segment, while it is IN_EXCESS.
    segment="u2",
    spelling="i4",
    spelling_length="u2",
    last_day="u2",
    flags="u1",
)
IS_TERM, IS_USER, IN_EXCESS, IN_DAILY_BURST = 1, 2, 4, 8

# A feature's weighted count on a closed day of the span. Late posts add further rows.
TALLY = _row(feature="i4", count="u4", day="u2")
# A user wrote in a thread on a day of the span.
VISIT = _row(feature="i4", thread="i4", day="u2")
POST_ID = _row(key="u8", day="u2")
# A bursty segment that has not closed.
SEGMENT = _row(
    feature="i4",
    is_daily="?",
    started_at="f8",
    sum="f8",
    reported_sum="f8",
    dev="f8",
    usual_sum="f8",
    usual_at="f8",
)

# Posts without a thread share the thread with key 0.
THREAD = _row(
    key="u8",
    opening="i4",
    latest="i4",
    signature="i4",
    signature_length="u1",
    is_opened="?",
    repliers="u2",
    # Two of the reader's scores, of its title alone.
    title_report="f4",
    title_disaster="f4",
    last_day="u2",
)
WEIGHT = _row(feature="i4", weight="f4")

# The log of recent posts. `at` never goes backwards. `voice` is the author or, for a copy, the original's.
POST = _row(
    # The key of the post's id.
    key="u8",
    at="f8",
    created_at="f8",
    author="i4",
    voice="i4",
    thread="i4",
    previous_of_voice="i4",
    previous_in_thread="i4",
    first_token="i4",
    token_count="u2",
    # Id, thread id, author, URL, title and excerpt, one after another in `texts`.
    text="i4",
    lengths=("u2", 6),
    # What the reader made of it, and its alarm: as a chance, and as a logarithm above the board's usual.
    scores=("f4", SCORES),
    alarm="f4",
    level="f4",
    # Minus the logarithm of the share of the board's posts that are as alarming.
    rarity="f4",
    # How much it counts in a crowd, from 0 to 1. A post with a weight above 0 is called a report.
    weight="f4",
    # The logarithm of its voice's posts in about a month.
    habit="f4",
    flags="u2",
)
# ASKS: its title has a question mark.
OPENS, NEW_TO_THREAD, ERASED, ASKS = 1, 2, 8, 32
# The meaning of the post in the same row of the log. It has a table of its own, since most walks through the
# log do not read it.
MEANING = _row(vector=("i1", DIMENSIONS))
# A report in the sample of the last weeks. Its `weight` includes the reports that the sample left out.
PAST_REPORT = _row(at="f8", serial="i8", level="f4", weight="f4", vector=("i1", DIMENSIONS))

# A distinct term of a logged post. `previous` chains the term's tokens into an inverted index.
TOKEN = _row(feature="i4", post="i4", previous="i4", weight="u1", flags="u1")
IN_TITLE, IN_BODY, NEW_FROM_VOICE = 1, 2, 4


@by_reference
class Memory(NamedTuple):
    state: Rows
    features: Keyed
    threads: Keyed
    post_ids: Keyed
    spellings: Table
    tallies: Table
    visits: Table
    segments: Table
    posts: Table
    tokens: Table
    texts: Table
    signatures: Table
    meanings: Table
    past: Table


def empty_memory() -> Memory:
    plain = (np.uint8, TALLY, VISIT, SEGMENT, POST, TOKEN, np.uint8, WEIGHT, MEANING, PAST_REPORT)
    return Memory(np.zeros(1, STATE), *map(keyed, (FEATURE, THREAD, POST_ID)), *map(table, plain))  # type: ignore[arg-type]


OPENED, UPDATED, CLOSED = range(3)
NOTICE = _row(
    change="u1",
    is_daily="?",
    spelling="i4",
    spelling_length="i4",
    at="f8",
    started_at="f8",
    sum="f8",
    dev="f8",
    observed="f8",
    expected="f8",
)
LATE = _row(feature="i4", count="u4", created_at="f8")
RANKED = _row(row="i8", score="f8")
MAX_MEMBERS, MAX_CANDIDATE_FEATURES = 10, 96
CANDIDATE = _row(
    trigger="i8",
    size="i8",
    posts=("i8", MAX_MEMBERS),
    feature_count="i8",
    features=("f8", MAX_CANDIDATE_FEATURES),
    topic_odds="f8",
    emergency_odds="f8",
)
MAX_RANKED, MAX_NEIGHBOURS, MAX_SAMPLE = 256, 500, 2048
# The shape of a scan's counts. See `search.scan`.
WINDOWS, RANKINGS, BINS = 5, 3, 32
_MOST_TERMS = 1 << 15


@by_reference
class Scratch(NamedTuple):
    """Work space that all boards share, and what a run leaves for Python."""

    # Sparse vectors over the rows of any one table. A function names and clears those that it takes, and must
    # not hold one across a call that takes it too.
    sums: Sums
    second_sums: Sums
    third_sums: Sums
    # The terms whose fading counts the latest post has raised.
    warmed: Sums
    # For each term of the latest post: its row among the features, and its weight in the post's head.
    post_features: Rows
    post_weights: Rows
    # For any short list of best rows.
    ranked: Table
    # A meaning while it is summed up, and when it is done.
    vector: Rows
    centre: Rows
    # The recent reports that a scan has looked at, and its counts of them.
    neighbours: Table
    scan_counts: Rows
    # For each report of the past: its likeness and its level, and its bin in each ranking.
    past_keys: Rows
    past_bins: Rows
    # The posts of the candidate in hand, and the finished ones.
    members: Table
    candidates: Table
    # How many posts were duplicates, and how many came too late for the log.
    skipped: Rows
    notices: Table
    late: Table


def empty_scratch(room: int) -> Scratch:
    return Scratch(
        sums(room),
        sums(room),
        sums(room),
        sums(room),
        np.zeros(_MOST_TERMS, np.int64),
        np.zeros(_MOST_TERMS),
        table(RANKED, MAX_RANKED),
        np.zeros(DIMENSIONS, np.float32),
        # Twice as wide as its numbers need, since each comparison with it would have to widen them.
        np.zeros(DIMENSIONS, np.int16),
        table(RANKED, MAX_NEIGHBOURS),
        np.zeros((WINDOWS + 2, RANKINGS, BINS), np.float32),
        np.zeros((2, MAX_SAMPLE)),
        np.zeros((RANKINGS, MAX_SAMPLE), np.uint32),
        table(RANKED, MAX_MEMBERS),
        table(CANDIDATE, MAX_TRIGGERS),
        np.zeros(2, np.int64),
        table(NOTICE, _MOST_TERMS),
        table(LATE, _MOST_TERMS),
    )
