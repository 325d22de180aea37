"""The constants of the live method. docs/method.md says how they were fitted."""

from typing import NamedTuple


class Tuning(NamedTuple):
    # Signatures. The padding in the norm keeps short, vague titles from matching.
    signature_padding: float = 30.0
    rarity_power: float = 1.5
    unshared_discount: float = 0.5
    # A story.
    link: float = 0.16
    join: float = 0.4
    same_story: float = 0.15
    strength_cap: float = 15.0
    story_bar: float = 4.7
    # Trouble.
    rare_phrase: float = 0.1
    phrase_cap: float = 3.0
    happy_credit: float = 3.0
    regular_share: float = 0.01
    # A crowd.
    crowd_bar: float = 10.0
    peak_margin: float = 1.5
    crowd_rate: float = 4.0
    stranger_link: float = 0.4
    link_gain: float = 50.0
    link_cap: float = 0.3
    tie: float = 0.04
    hard_share: float = 0.3
    trouble_ratio: float = 2.5
    a: float = 0.0
    b: float = 0.0
    c: float = 0.0
    d: float = 0.0
    e: float = 0.0
    f: float = 0.0


def tuning(sensitivity: float) -> Tuning:
    usual = Tuning()
    return usual._replace(
        story_bar=usual.story_bar / sensitivity, crowd_bar=usual.crowd_bar / sensitivity**0.5
    )
