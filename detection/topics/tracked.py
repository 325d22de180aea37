"""What a board remembers of its topics. All of it is stored, so a new field needs a default."""

from math import inf

import numpy as np
from msgspec import Struct

from detection.incidents.progress import Dismissal, Progress
from detection.jit.tables import Rows
from detection.messages import TROUBLE_CUE, Community, Evidence, TopicTerm
from detection.topics.vectors import Vector

# A post of a topic: the keys of its id, author and thread, of which the last two may be 0; its date; and its
# serial in the log, or -1. This layout is stored, and may not change.
MEMBER = np.dtype(
    [
        ("key", "<u8"),
        ("author", "<u8"),
        ("thread", "<u8"),
        ("created_at", "<f8"),
        ("serial", "<i8"),
        ("opens", "?"),
        # A method chose it. The others have only joined, and may yet be chosen for another topic.
        ("is_chosen", "?"),
    ]
)


class Tracked(Struct, kw_only=True):
    """An open topic."""

    id: str
    # Its key in the registry.
    number: int
    # The version of its last message. It is 0 while the topic has sent none.
    version: int = 0
    opened_at: float
    # When a method last found more of it.
    grew_at: float
    reported_at: float = 0.0
    reported_size: int = 0
    # Rows of MEMBER, in the order of their joining.
    packed_posts: bytes = b""
    # What it was about at birth, and what it is about now: in terms, and as a vector of meaning.
    signature: Vector
    centre: Vector
    meaning: bytes = b""
    # For the strongest terms of its centre, the share of the board's posts that held them before it did.
    usual_shares: dict[int, float] = {}
    # The power of its closed days, and the earliest date of a post that has since come or gone.
    first_day: int
    values: list[float] = []
    changed_from: float = inf
    before: list[float] = []
    # The date from which its posts may describe it, and when they last did.
    shown_from: float = -inf
    described_at: float = 0.0
    described_size: int = 0
    headline: str = ""
    headline_author: str = ""
    terms: list[TopicTerm] = []
    evidence: list[Evidence] = []
    community: Community | None = None
    cue: float = 0.0
    alarm_rank: float | None = None
    trigger: str = ""
    why: str = ""
    # Only for an emergency: the board's usual posts in each hour of the day, in UTC.
    usual_hours: list[float] = []
    # Earlier topics that it repeats at the same hour of the week or month.
    forerunners: int = 0
    # The progress of its incident, once it has been an emergency.
    progress: Progress | None = None

    @property
    def posts(self) -> Rows:
        return np.frombuffer(self.packed_posts, MEMBER)

    @property
    def size(self) -> int:
        return len(self.packed_posts) // MEMBER.itemsize

    @property
    def is_troubled(self) -> bool:
        return self.cue >= TROUBLE_CUE


class Birth(Struct, gc=False):
    """A past topic, kept to recognise rituals."""

    number: int
    at: float
    grew_at: float
    signature: Vector


class TopicRegistry(Struct):
    """A board's open topics, and what it remembers of past ones."""

    count: int = 0
    # How often a board of this name has been erased. It keeps new topics from having the ids of old ones.
    generation: int = 0
    # The latest date of any post that was chosen for a topic.
    chosen_until: float = -inf
    open: dict[int, Tracked] = {}
    # The serials of the logged posts of closed topics, by their keys. No other topic may have them.
    closed_posts: dict[int, int] = {}
    births: list[Birth] = []
    dismissals: list[Dismissal] = []
    # The community of each core user by their key, and the day on which a topic last needed them.
    communities: dict[int, int] = {}
    communities_day: int = -1
