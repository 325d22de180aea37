"""The crowd trigger: many people say the same new, alarming thing, with or without threads and authors."""

from collections.abc import Mapping
from math import exp

from detection.jit.compiled import inner
from detection.kernel.memory import Memory, Scratch
from detection.kernel.search.candidates import (
    ALARMED,
    SHAPE,
    TONE,
    Recipe,
    Trigger,
    add_features,
    propose,
    stands_out,
)
from detection.kernel.search.scan import SURPRISE, Scan, centre_on, choose_members, scan
from detection.kernel.search.wording import count, within
from detection.tuning import Search

_LEAST_MEMBERS = 3


def _why(features: Mapping[str, float]) -> str:
    people = max(count(features["log_size"]), count(features["log_voices"]))
    if people > count(features["log_size"]):
        features = {**features, "span": features["log_hours"]}
    times = f"{exp(features['log_lift']):.0f} times what is usual here"
    return f"{people} people wrote of like trouble {within(features)}, {times}."


@inner
def find_crowd(memory: Memory, scratch: Scratch, row: int, trigger: int, search: Search) -> None:
    if memory.posts.rows[row].level < search.crowd_level:
        return
    centre_on(memory, scratch, row)
    found, best = scan(memory, scratch, search)
    strength = found.by_likeness + found.by_both + found.by_alarm - search.crowd_bar
    if stands_out(memory.state[0], trigger, strength, search.leeway):
        choose_members(memory, scratch, best)
        if scratch.members.size[0] >= _LEAST_MEMBERS:
            add_features(propose(memory, scratch, trigger, strength, search), found)


_RECIPE = Recipe(
    linear="+strength +third_alarm -reply_share -batched",
    trees=f"{TONE} {SHAPE} {SURPRISE} reply_share",
    is_of_trouble=True,
)
CROWD = Trigger(
    "crowd", find_crowd, Scan._fields, _why, topic=_RECIPE, emergency=_RECIPE._replace(least=ALARMED)
)
