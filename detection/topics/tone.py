"""The cue: how likely it is that a topic reports trouble, from the words of its voices."""

from typing import NamedTuple

from detection.compiled import compiled
from detection.memory import IS_GRAVE, NEW_TO_THREAD, OPENS, Memory, Scratch
from detection.tables import NONE, add, clear
from detection.text.vocabulary import HAPPY
from detection.topics.vectors import Numbers, Packed, spread

_LATEST_MEMBERS = 10


class Tone(NamedTuple):
    voices: float
    grave_weight: float
    grave_voices: float
    grave_phrases: float
    happy_voices: float


@compiled
def tone_of(memory: Memory, scratch: Scratch, members: Numbers, centre: Packed) -> Tone:
    posts, heard = memory.posts.rows, scratch.posts
    spread(centre, memory, scratch.terms)
    weight = 0.0
    for feature in scratch.terms.members[: scratch.terms.size[0]]:
        if memory.features.rows[feature].flags & IS_GRAVE:
            weight += scratch.terms.values[feature] ** 2
    clear(heard)
    for member in members[-_LATEST_MEMBERS:]:
        add(heard, member, 1.0)
        row = memory.threads.rows[posts[member].thread].latest if posts[member].flags & OPENS else NONE
        while row > member:
            if posts[row].flags & NEW_TO_THREAD:
                add(heard, row, 1.0)
            row = posts[row].previous_in_thread
    grave = happy = 0.0
    graves = 0
    for row in heard.members[: heard.size[0]]:
        grave += posts[row].graves > 0
        happy += posts[row].kinds & HAPPY > 0
        graves |= posts[row].graves
    phrases = 0.0
    while graves:
        phrases, graves = phrases + 1, graves & (graves - 1)
    voices = heard.size[0] + 1.0
    return Tone(voices, weight, grave / voices, phrases, happy / voices)


def cue(tone: Tone) -> float:
    if tone.happy_voices >= 0.25:
        return 0.1
    return 0.8 if tone.grave_weight > 0.04 or (tone.voices > 4 and tone.grave_voices > 0.35) else 0.2
