"""Summaries from what a store holds, for the command, the digest and the page."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection
from datetime import date, timedelta

from msgspec import msgpack

from detection.activity.days import Head
from detection.errors import BurstwatchError
from detection.journal import Journal, by_day, posts_in_order
from detection.mentions.follower import FOLLOWED
from detection.mentions.phrases import finder_for
from detection.messages import Event, Mention, utc
from detection.settings import BoardSettings
from detection.summary.model import BoardSummary, ranked
from detection.summary.period import Period, days_from
from detection.summary.posts import Posts
from detection.summary.summarising import Summariser, parts_wanted, title_posts
from state.activity import MENTIONS, day_of, read_days, read_mentions
from state.boards import board_names, board_table, read_parts
from state.events import events_between
from state.store import Store

SHOWN_NAMES = 20


async def summarise(
    store: Store,
    settings_of: Callable[[str], BoardSettings],
    now: float,
    days: int = 1,
    until: date | None = None,
    boards: Collection[str] | None = None,
) -> list[BoardSummary]:
    """Of so many days before `until` begins on each board; with no `until`, before today, and today so far.

    As of the last checkpoint, and with what matters first. Raises BurstwatchError for an unknown board.
    """
    known = await board_names(store)
    if unknown := sorted(set(boards or ()) - set(known)):
        others = f"; there are: {', '.join(map(repr, known[:SHOWN_NAMES]))}" if known else ""
        raise BurstwatchError(f"there is no board {unknown[0]!r}{others}")
    settings = {board: settings_of(board) for board in (known if boards is None else boards)}
    periods = {board: Period.before(its.timezone, days, until, now) for board, its in settings.items()}
    if not periods:
        return []
    first, end = (
        min(period.since for period in periods.values()),
        max(period.until for period in periods.values()),
    )
    events = defaultdict(list)
    for event in await events_between(store, utc(first), utc(end), settings):
        events[event.board].append(event)
    summaries = []
    for board, its in settings.items():
        summaries.append(await _summary(store, board, its, periods[board], events[board]))
        # SQLite never waits, and the agents share the event loop.
        await asyncio.sleep(0)
    return ranked(summaries)


async def _summary(
    store: Store, board: str, settings: BoardSettings, period: Period, events: list[Event]
) -> BoardSummary:
    table = board_table(board, "activity")
    fields = await store.fields(table)
    kept = sorted({day_of(field) for field in fields if field.startswith(("posts", "notes"))})
    days = await read_days(store, table, fields, parts_wanted(period))
    mentions = await _mentions(store, board, settings, period, fields) if settings.follow else []
    summariser = Summariser(board, period, days, kept[0] if kept else None, mentions)
    lacking = {day: ["heads"] for day in summariser.heads_wanted if not days[day].heads}
    with_heads = days | await read_days(store, table, fields, lacking)
    older = [day for day in kept if day < period.earlier_days[0]] if summariser.untitled else []
    titles = await _old_titles(store, table, fields, older, summariser.untitled) if older else {}
    return summariser.summary(with_heads, titles, events, settings.timezone)


async def _old_titles(
    store: Store, table: str, fields: list[str], days: list[date], threads: list[int]
) -> dict[int, Head]:
    posts = Posts(await read_days(store, table, fields, dict.fromkeys(days, ("posts",))), float("inf"))
    numbers = title_posts(posts, threads)
    wanted = dict.fromkeys(posts.days_of(numbers.values()), ("heads",))
    heads = posts.heads(numbers.values(), await read_days(store, table, fields, wanted))
    return {thread: heads[number] for thread, number in numbers.items() if number in heads}


async def _mentions(
    store: Store, board: str, settings: BoardSettings, period: Period, fields: list[str]
) -> list[Mention]:
    """Words that the workers did not yet follow when the period began are sought in its posts."""
    stored = await store.get(board_table(board, "facts"), FOLLOWED)
    since: dict[str, float] = msgpack.decode(stored) if stored else {}
    new = tuple(word for word in settings.follow if since.get(word, period.since) >= period.since)
    first, last = period.earlier_days[0] - timedelta(1), period.last_day + timedelta(1)
    days = [day_of(field) for field in fields if field.startswith(MENTIONS)]
    told = await read_mentions(
        store, board_table(board, "activity"), [day for day in days if first <= day <= last]
    )
    followed = set(settings.follow) - set(new)
    return [found for found in told if found.term in followed] + (
        await _sought(store, board, new, period) if new else []
    )


async def _sought(store: Store, board: str, follow: tuple[str, ...], period: Period) -> list[Mention]:
    # The recent part first: if it moves to the archive meanwhile, its posts come twice and none is missed.
    recent = Journal(board, await read_parts(store, board, "recent")).chunks(-(1 << 30))
    table, first = board_table(board, "posts"), dict[tuple[str, str], Mention]()
    days = set(map(str, days_from(utc(period.since).date(), utc(period.until).date())))
    for fields in by_day(
        field for field in [*await store.fields(table), *recent] if field.partition(":")[0] in days
    ):
        chunks = await store.read(table, fields) | {
            field: recent[field] for field in fields if field in recent
        }
        for posts in posts_in_order(board, chunks):
            for found in finder_for(follow).mentions(
                [post for post in posts if period.since <= post.created_at < period.until]
            ):
                first.setdefault((found.term, found.thread_id or found.post_id), found)
        await asyncio.sleep(0)
    return list(first.values())
