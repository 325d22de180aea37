"""What a board remembers of its topics. All of it is stored, so a new field needs a default."""

from math import inf

from msgspec import Struct

from detection.messages import TROUBLE_CUE, Community, Evidence

# Weights of terms by their keys, the heaviest first, at unit length.
Vector = dict[int, float]


def similarity(one: Vector, other: Vector) -> float:
    return sum(weight * other[key] for key, weight in one.items() if key in other)


class Term(Struct, gc=False):
    """A word or a phrase. `key` is that of its strongest word."""

    key: int
    text: str
    score: float


class Tracked(Struct, kw_only=True):
    id: str
    # Its key in the register.
    number: int
    # Of the last message. It is 0 while the topic has sent none.
    version: int = 0
    started_at: float
    opened_at: float
    grew_at: float
    reported_at: float = 0.0
    reported_size: int = 0
    # What it was about at birth, and what it is about now.
    signature: Vector
    centre: Vector
    # The key of the id of each of its latest members, with its serial. An opening post stands for its thread.
    members: dict[int, int] = {}
    size: int = 0
    # The keys of its threads, each with whether all of that thread belongs to it.
    threads: dict[int, bool] = {}
    # Each author's posts on the closed days, and each of those days' posts.
    authors: dict[int, int] = {}
    post_counts: list[int] = []
    first_day: int
    values: list[float] = []
    before: list[float] = []
    headline: str = ""
    headline_author: str = ""
    terms: list[Term] = []
    evidence: list[Evidence] = []
    community: Community | None = None
    cue: float = 0.0
    trigger: str = ""
    why: str = ""
    # Earlier topics that it repeats at the same hour of the week or month.
    forerunners: int = 0

    @property
    def is_troubled(self) -> bool:
        return self.cue >= TROUBLE_CUE


class Birth(Struct, gc=False):
    """A past topic, kept to recognise rituals."""

    number: int
    at: float
    grew_at: float
    signature: Vector


class Register(Struct):
    count: int = 0
    # How often a board of this name has been erased. It keeps new topics from having the ids of old ones.
    generation: int = 0
    # The latest date of any member of any topic.
    told_until: float = -inf
    open: dict[int, Tracked] = {}
    births: list[Birth] = []
    # The community of each core user by their key, and the day on which a topic last needed them.
    communities: dict[int, int] = {}
    communities_day: int = -1
