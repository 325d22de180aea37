"""Polls an RSS or Atom feed."""

from copy import deepcopy
from http import HTTPStatus
from operator import attrgetter
from typing import ClassVar

from msgspec import Struct, field
from yarl import URL

from detection.records import DAY, Post
from detection.tidying import Tidier
from streams.formats.dates import read_internet_date
from streams.formats.feed import entry_id, entry_post
from streams.formats.feed_xml import Entry, Feed, NotAFeed, parse_feed
from streams.formats.names import board_at, digest
from streams.http import Client, Reply, RequestError
from streams.sources.feed_warnings import feed_warnings
from streams.sources.poller import RESTORE_WARNING, PollResult
from streams.sources.settings import SourceSettings

MAX_PAGES = 20
REMEMBERED_ENTRIES = 1000

_VALIDATORS = {"If-None-Match": "ETag", "If-Modified-Since": "Last-Modified"}


class _Fingerprint(Struct, array_like=True):
    """Tells two entries with one id apart. A forum reuses ids after it is restored from a backup."""

    date: float
    digest: str

    @classmethod
    def of(cls, entry: Entry) -> "_Fingerprint":
        # In a feed where an edit changes the date, a new text may only be an edit, so the title is used.
        words = "".join(filter(str.isalpha, entry.text[:200])) if entry.keeps_date else entry.title
        return cls(read_internet_date(entry.date) or 0.0, digest(entry.author, words)[:8])

    def replaces(self, earlier: "_Fingerprint | None") -> bool:
        return earlier is not None and self.date > earlier.date and self.digest != earlier.digest


class Position(Struct):
    # Entries dated before this are older than the history that was asked for.
    since: float
    # Digests of the entries' ids, newest first, and their fingerprints. Release 0.1.0 stored only the ids.
    seen: list[str] = []
    marks: list[_Fingerprint | None] = []
    # The headers that ask whether the feed has changed.
    conditions: dict[str, str] = {}
    # Set if the forum was restored to before all remembered entries. Any later entry may have a reused id.
    restored_after: float | None = None
    # Learns this feed's templates. The board's own tidier may see a mix of feeds with different ones.
    tidier: Tidier = field(default_factory=Tidier)


class FeedPoller:
    kind: ClassVar[str] = "feed"
    position_type: ClassVar[type[Struct]] = Position

    def __init__(self, client: Client, settings: SourceSettings, url: str) -> None:
        self._client = client
        self._url = url
        self._settings = settings
        self._is_checked = False
        self.board = settings.board or board_at(settings.url)
        # A forum's feeds share its first folder, if it has one. Reddit's ids are the same anywhere.
        self.site = "" if settings.is_reddit else "/".join(board_at(url).split("/")[:-1][:2]) or board_at(url)

    async def step(self, position: Position | None, now: float) -> PollResult:
        position = position or Position(now - self._settings.history_days * DAY)
        reply = await self._client.get(self._url, headers=position.conditions)
        if reply.status == HTTPStatus.NOT_MODIFIED:
            return PollResult(position)
        base = str(URL(reply.url).with_user(None).with_query(None))
        seen = dict.fromkeys(position.seen) | dict(zip(position.seen, position.marks, strict=False))
        listed, has_overlap = await self._read_back(reply, seen, position.since)
        marks = {key: _Fingerprint.of(entry) for key, entry in listed.items()}
        reused = {key for key, fingerprint in marks.items() if fingerprint.replaces(seen.get(key))}

        result, restored_after = PollResult(None), position.restored_after
        if seen and not has_overlap:
            newest = max((fingerprint.date for fingerprint in seen.values() if fingerprint), default=0.0)
            if any(
                position.since < fingerprint.date < newest
                for key, fingerprint in marks.items()
                if key not in seen
            ):
                restored_after = newest
            result.gaps.append("the whole feed was new, so older posts may have left it: poll more often")
        if reused or restored_after != position.restored_after:
            result.warnings.append(RESTORE_WARNING)

        def to_post(key: str) -> Post | None:
            post = entry_post(listed[key], self.board, base, seen_at=now)
            if key in reused or (restored_after and marks[key].date > restored_after):
                renamed = digest(post.id, marks[key].date)
                post.id, post.thread_id = renamed, renamed if post.thread_id == post.id else post.thread_id
            return post if post.created_at >= position.since else None

        result.add((key for key in reversed(listed) if key not in seen or key in reused), to_post)
        result.posts.sort(key=attrgetter("created_at"))
        tidier = deepcopy(position.tidier) if result.posts else position.tidier
        tidier.tidy(result.posts, range(len(result.posts)))
        if not self._is_checked:
            self._is_checked, entries, sample = True, list(listed.values()), PollResult(None)
            sample.add(entries, lambda entry: entry_post(entry, self.board, base, seen_at=now))
            result.warnings += feed_warnings(entries, sample.posts, self._settings.interval_seconds)
        kept = list((marks | seen | marks).items())[: max(REMEMBERED_ENTRIES, len(listed))]
        result.position = Position(
            position.since,
            [key for key, _ in kept],
            [fingerprint for _, fingerprint in kept],
            {ask: reply.headers[told] for ask, told in _VALIDATORS.items() if _has_safe_header(reply, told)},
            restored_after,
            tidier,
        )
        return result

    async def _read_back(
        self, reply: Reply, seen: dict[str, _Fingerprint | None], since: float
    ) -> tuple[dict[str, Entry], bool]:
        """The entries by the digests of their ids, and whether they reach back far enough."""
        listed: dict[str, Entry] = {}
        feed = parse_feed(reply.body)
        if not feed.entries:
            return listed, True
        for pages in range(1, MAX_PAGES + 1):
            page = {digest(entry_id(entry)): entry for entry in feed.entries}
            # A site may answer with an empty page, or with the first one again.
            if page.keys() <= listed.keys():
                break
            listed |= page
            is_known = any(
                not _Fingerprint.of(page[key]).replaces(seen[key]) for key in page.keys() & seen.keys()
            )
            if is_known or (read_internet_date(feed.entries[-1].date) or since) < since:
                return listed, True
            if pages == MAX_PAGES or not (older := await self._older_page(reply, feed)):
                break
            reply, feed = older
        return listed, False

    async def _older_page(self, reply: Reply, feed: Feed) -> tuple[Reply, Feed] | None:
        """None also if the site will not serve it, since that must not hold up the newer posts."""
        if not (url := feed.next_page and reply.link_on_site(feed.next_page, self._url)):
            return None
        try:
            reply = await self._client.get(url)
            return reply, parse_feed(reply.body)
        except NotAFeed:
            return None
        except RequestError as error:
            if not error.is_refusal:
                raise
            return None


def _has_safe_header(reply: Reply, name: str) -> bool:
    header = reply.headers.get(name, "")
    return bool(header) and header.isascii() and header.isprintable()
