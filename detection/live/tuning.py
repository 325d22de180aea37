"""The constants of the live method that were fitted. docs/method.md says how."""

from math import log
from typing import NamedTuple


class Tuning(NamedTuple):
    # Similarities of signatures: for two threads to be linked, and for one thread to join a topic.
    link: float = 0.16
    join: float = 0.4
    # For a story to continue a young topic, or an older one.
    same_story: float = 0.15
    same_saga: float = 0.4
    # For trouble to be part of an emergency that has grown in the last hours, or of a calmer one.
    same_hot_trouble: float = 0.03
    same_trouble: float = 0.07
    story_bar: float = 3.0
    crowd_bar: float = 10.0
    # Added to the log-odds of every cue.
    cue_shift: float = 0.0
    replier_gain: float = 0.2
    signature_padding: float = 33.0
    count_power: float = 0.35
    third: float = 1.4
    ask_cost: float = 0.6
    span_cost: float = 0.15
    news_gain: float = 0.2
    story_shift: float = 0.0
    lone_shift: float = 0.0
    crowd_shift: float = 0.0
    word_shift: float = 0.0
    topic_shift: float = 0.0
    regular_witness: float = 0.0
    regular_standing: float = 0.0
    least_mark: float = 1.0
    peak_margin: float = 1.5
    young_days: float = 2.0
    join_days: float = 2.0
    merge_days: float = 1.0
    tie: float = 0.04
    a: float = 3.0
    loose: float = 5.0
    b: float = 2.0
    c: float = 3.0
    d: float = 4.0
    e: float = 0.0
    f: float = 0.0
    g: float = 0.0
    h: float = 0.0
    i: float = 0.0


def tuning(sensitivity: float) -> Tuning:
    """Twice the sensitivity halves the bar of a story and doubles the odds of trouble."""
    usual = Tuning()
    return usual._replace(
        story_bar=usual.story_bar / sensitivity,
        crowd_bar=usual.crowd_bar / sensitivity**0.25,
        cue_shift=usual.cue_shift + log(sensitivity),
    )
