"""Summaries from what a store holds, for the command, the digest and the page."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from datetime import date

from msgspec import msgpack

from detection.activity.days import Head
from detection.errors import BurstwatchError
from detection.mentions.follower import FOLLOWED
from detection.mentions.phrases import finder_for
from detection.messages import Event, Mention, utc
from detection.settings import BoardSettings
from detection.storage.journal import Journal, by_day, posts_in_order
from detection.summary.model import BoardSummary, ranked
from detection.summary.period import Period, days_from
from detection.summary.posts import Posts
from detection.summary.summarising import Summariser, parts_wanted, title_posts
from state.activity import MENTIONS, days_with_posts, mentions_between, read_days
from state.boards import board_names, board_table, read_parts
from state.events import events_between
from state.store import Store

SHOWN_NAMES = 20
# Boards are read concurrently, to overlap Redis's latency. SQLite blocks, so more would stall the agents.
BOARDS_AT_ONCE = 5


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
    periods = {
        board: Period.before(settings_of(board).timezone, days, until, now)
        for board in (known if boards is None else boards)
    }
    return ranked(await summarise_periods(store, settings_of, periods))


async def summarise_periods(
    store: Store, settings_of: Callable[[str], BoardSettings], periods: Mapping[str, Period]
) -> list[BoardSummary]:
    """Of each board in its own period."""
    if not periods:
        return []
    first, end = min(its.since for its in periods.values()), max(its.until for its in periods.values())
    events = defaultdict(list)
    for event in await events_between(store, utc(first), utc(end), periods):
        events[event.board].append(event)
    boards, summaries = list(periods), list[BoardSummary]()
    for start in range(0, len(boards), BOARDS_AT_ONCE):
        some = boards[start : start + BOARDS_AT_ONCE]
        summaries += await asyncio.gather(
            *(_summary(store, board, settings_of(board), periods[board], events[board]) for board in some)
        )
    return summaries


async def _summary(
    store: Store, board: str, settings: BoardSettings, period: Period, events: list[Event]
) -> BoardSummary:
    table = board_table(board, "activity")
    fields = await store.fields(table)
    kept = days_with_posts(fields)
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
    first = period.start(period.earlier_days[0])
    table, has_any = board_table(board, "activity"), any(field.startswith(MENTIONS) for field in fields)
    published = await mentions_between(store, table, first, period.until) if has_any else []
    followed = set(settings.follow) - set(new)
    return [found for found in published if found.term in followed] + (
        await _search_journal(store, board, new, period) if new else []
    )


async def _search_journal(store: Store, board: str, follow: tuple[str, ...], period: Period) -> list[Mention]:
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
