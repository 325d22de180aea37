"""What a board has only because it is stored: its journal, its facts and its unsaved counts."""

from collections.abc import Iterable, Mapping
from datetime import date
from math import inf

from detection.calendar import date_of, day_number
from detection.jit.tables import used
from detection.kernel.counts.order import FEW, MOST_LATE, DateLimits
from detection.kernel.ledger import Ledger
from detection.mentions.follower import Follower, is_own_field
from detection.records import DAY, Post
from detection.storage import derived
from detection.storage.facts import Facts, FactsWriter
from detection.storage.journal import Journal
from detection.storage.snapshot import Snapshot
from detection.storage.unsaved import Unsaved
from detection.text.packing import storable
from detection.topics.tracked import TopicRegistry

MAX_HELD = 100
# The derived state is stored when that takes no more than this for each record since the last time. So writes
# follow the posts, and loading a board takes a few times as long as reading its state.
_BYTES_A_RECORD, _LEAST_RECORDS = 8000, 100
# It holds excerpts and names, which must not outstay the retention by long.
_LONGEST_KEPT = 7 * DAY


class Persistence:
    def __init__(
        self, board: str, facts: Facts, stored_facts: Mapping[str, bytes], recent: Iterable[bytes] = ()
    ) -> None:
        self.facts = facts
        self.journal = Journal(board, recent)
        self.unsaved = Unsaved(board, is_day_stored=bool(stored_facts))
        self.follower = Follower(stored_facts, facts.clock)
        # The recent records no longer lead from the stored derived state to the present one.
        self.is_detached = False
        self._oldest_day: date | None = None
        self._open_day: date | None = None
        self._writer = FactsWriter(
            {field: its for field, its in stored_facts.items() if not is_own_field(field)}
        )

    @property
    def unsaved_size(self) -> int:
        return self.journal.unsaved_size + self.unsaved.activity.size

    def limits(self, ledger: Ledger, registry: TopicRegistry) -> DateLimits:
        """A post that leaps past the retention would erase the board, so it is held and not believed at once.

        While any post is held, a much smaller leap is doubted too.
        """
        held, retention = self.facts.held, ledger.settings.retention_days * DAY
        # The clock must not go back before a post that a topic has chosen, or into a day whose stored counts
        # a rebuild keeps, since those posts would be counted twice.
        earliest = max(registry.chosen_until, self.facts.complete_after + 2 * DAY)
        # An export that runs backwards must not put the clock back for ever.
        if len(held) > FEW and held[FEW].created_at < ledger.clock + retention:
            earliest = inf
        return DateLimits(
            MOST_LATE if held else retention, held[0].created_at if held else inf, earliest, True
        )

    def hold(self, posts: Iterable[Post]) -> None:
        by_id = {post.id: post for post in (*map(storable, posts), *self.facts.held)}
        self.facts.held = sorted(by_id.values(), key=lambda post: (post.created_at, post.id))

    def release(self, until: float) -> list[Post]:
        held = self.facts.held
        self.facts.held = [post for post in held if post.created_at > until]
        return held[: len(held) - len(self.facts.held)]

    def forget(self, author: str) -> bool:
        """Says whether one of their posts was being held."""
        held = self.facts.held
        self.facts.held = [post for post in held if post.author != author]
        self.journal.forget(author)
        self.unsaved.forget(author)
        self.follower.forget(author)
        self.is_detached = True
        return len(self.facts.held) < len(held)

    def snapshot(self, ledger: Ledger, registry: TopicRegistry, may_be_large: bool) -> Snapshot:
        self.unsaved.count_today(ledger)
        facts, snapshot = self.facts, self.unsaved.take()
        facts.clock, facts.fingerprint = ledger.clock, derived.fingerprint(ledger.settings)
        is_new = ledger.memory.post_ids.size[0] <= FEW
        facts.oldest_taken = -inf if is_new else ledger.clock - ledger.settings.retention_days * DAY
        if self.is_detached or (may_be_large and self._is_derived_due(ledger)):
            snapshot.derived = derived.pack(ledger.memory)
            snapshot.chunks = self.journal.chunks(facts.chunk_count)
            facts.chunk_count, facts.derived_at = facts.chunk_count + len(snapshot.chunks), ledger.clock
            self.journal, self.is_detached = Journal(ledger.board), False
        snapshot.recent = self.journal.unsaved()
        self.journal.mark_saved()
        if (oldest_day := self._oldest_kept(ledger)) != self._oldest_day:
            snapshot.oldest_day = self._oldest_day = oldest_day
            # A post may be late, and must still find that its thread's mention was sent, as it would without
            # this checkpoint.
            self.follower.expire(ledger.calendar.start(day_number(oldest_day)) - MOST_LATE)
        if (open_day := date_of(ledger.today)) != self._open_day:
            snapshot.open_day = self._open_day = open_day
        snapshot.days = [day for day in snapshot.days if day.day >= oldest_day]
        snapshot.mentions, told = self.follower.take(ledger.settings.follow)
        snapshot.facts = self._writer.changes(facts, registry) | told
        return snapshot

    def _oldest_kept(self, ledger: Ledger) -> date:
        """The first day within the retention.

        It counts from a time that the clock can no longer go back from, or one wrong date would erase the
        board's history.
        """
        posts = used(ledger.memory.posts)["at"]
        sure = float(posts[-FEW - 1] if len(posts) > FEW else ledger.state["swept_until"])
        clock = min(ledger.clock, sure + (1 + self.facts.ticks) * DAY)
        return date_of(ledger.calendar.day(clock) - ledger.settings.retention_days)

    def _is_derived_due(self, ledger: Ledger) -> bool:
        journal, size = self.journal, ledger.size
        since = float(ledger.state["born_at"]) if self.facts.derived_at is None else self.facts.derived_at
        return (
            journal.length >= max(_LEAST_RECORDS, size / _BYTES_A_RECORD)
            or journal.size > size
            or ledger.clock - since > min(_LONGEST_KEPT, ledger.settings.retention_days * DAY)
        )
