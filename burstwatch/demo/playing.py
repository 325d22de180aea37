"""The demo's forum through the real pipeline: at once, live with the page, or into Kafka."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace
from rich.text import Text

from agents import metrics
from burstwatch import terminal
from burstwatch.analysis.findings import Findings
from burstwatch.analysis.tally import Tally
from burstwatch.demo.chatter import BOARDS
from burstwatch.demo.site import Site
from burstwatch.demo.stories import HISTORY_DAYS, forum
from burstwatch.runtime.ingesting import producer_app
from burstwatch.runtime.running import embedded, play, serve
from burstwatch.runtime.servers import open_kafka
from burstwatch.settings import Settings
from burstwatch.web.reading import describe
from burstwatch.web.report import check_destination, write_report
from detection.messages import Event
from detection.records import HOUR, Post
from streams.topics import EVENTS, POSTS

# Played at once, the outage begins at this moment, so that every run prints the same.
PRESENT = datetime(2025, 3, 14, 15, 30, tzinfo=UTC).timestamp()
# Played live, it begins after this long, which leaves time to open the page.
LEAD_SECONDS = 10
BATCH_POSTS = 2000
# It counts as a live source in the metrics.
SOURCE = "demo"
FOLLOWED = ("motorised",)


def finished_forum(seed: int) -> list[Post]:
    return list(forum(PRESENT, PRESENT + HOUR, seed=seed))


def play_at_once(seed: int, report: Path | None) -> None:
    if report:
        check_destination(report, [])
    posts, findings, tally = finished_forum(seed), Findings(), Tally()

    def on_events(events: Sequence[Event]) -> None:
        findings.add(events)
        _narrate(events)

    terminal.out.print(
        f"A generated forum: {len(posts):,} posts on {len(BOARDS)} boards in {HISTORY_DAYS} days.\n"
    )
    play([_unlinked(posts)], Settings(), {EVENTS: on_events}, on_output=tally.took)
    terminal.out.print("", terminal.topic_table(findings.ranked()), "")
    if report:
        write_report(report, findings, describe(["a generated forum"], tally, Settings(), {}))
        terminal.note(f"Wrote {report}.")
    terminal.out.print("See it happen in a browser: make serve, or burstwatch demo --serve")
    terminal.out.print("Try posts of your own:      burstwatch replay FILE --report report.html")


async def play_with_page(seed: int, settings: Settings) -> None:
    """Of the user's settings it takes only the page's, so that it alerts nobody and touches no real state."""
    with TemporaryDirectory(prefix="burstwatch-demo-") as folder:
        listen, state = settings.listen, f"{folder}/state.sqlite"
        own, site = Settings(listen=listen, token=settings.token, state=state, follow=FOLLOWED), Site()
        async with embedded(own, {EVENTS: _narrate}) as (pipeline, broker):

            async def send(posts: list[Post]) -> None:
                await broker.publish({POSTS: site.publish(posts)})
                await broker.drain()

            await serve(
                pipeline,
                own,
                lambda: _play_live(seed, send),
                routes=site.routes(),
                on_listening=site.served_at,
            )


async def feed_kafka(seed: int, settings: Settings, address: tuple[str, int]) -> None:
    async with open_kafka(settings) as broker:
        app = producer_app(address, settings.token)
        await app.run(lambda: _play_live(seed, lambda posts: broker.publish({POSTS: _unlinked(posts)})))


async def _play_live(seed: int, send: Callable[[list[Post]], Awaitable[None]]) -> None:
    """Sends the history at full speed, and then each post at its time, for ever."""
    terminal.note(
        f"Playing {HISTORY_DAYS} days of a generated forum. An outage begins in {LEAD_SECONDS} seconds."
    )
    metrics.source_failures.labels(SOURCE)
    due: list[Post] = []
    for post in forum(time.time() + LEAD_SECONDS, seed=seed):
        if due and (post.created_at > time.time() or len(due) == BATCH_POSTS):
            await send(due)
            metrics.source_posts.labels(SOURCE).inc(len(due))
            metrics.source_fresh.labels(SOURCE).set_to_current_time()
            due = []
        if (early := post.created_at - time.time()) > 0:
            await asyncio.sleep(early)
        due.append(post)


def _unlinked(posts: Iterable[Post]) -> list[Post]:
    """Only the served demo has a site that their links could lead to."""
    return [replace(post, url="") for post in posts]


def _narrate(events: Iterable[Event]) -> None:
    """Of all events, those that a person would want to hear of."""
    for event in events:
        if event.relabel:
            news = f"relabelled from {event.relabel.previous}: {event.relabel.reason}"
        elif event.change == "opened":
            news = f"caught {_duration((event.at - event.started_at).total_seconds())} after its first post"
        else:
            continue
        if event.type == "emergency":
            news += f". {event.why}"
        terminal.out.print(
            Text.assemble(
                (f"{event.at:%b %d %H:%M}  ", "dim"),
                (f"{event.type:<11}", terminal.COLOURS[event.type]),
                (f"{event.board:<9}", "cyan"),
                event.headline,
                (f"\n{'':14}{news}", "italic"),
            ),
            soft_wrap=True,
        )


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.0f} seconds"
    return f"{seconds / 60:.0f} minutes" if seconds < 2 * HOUR else f"{seconds / HOUR:.0f} hours"
