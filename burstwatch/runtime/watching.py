"""Live sources through the embedded pipeline, with their news on the terminal."""

import time
from collections.abc import Sequence
from functools import partial

from agents.inbox import Inbox
from agents.notifier.freshness import MAX_DELAY
from agents.polling import Polling
from burstwatch import terminal
from burstwatch.incidents.lines import News
from burstwatch.runtime import exiting, logs
from burstwatch.runtime.running import embedded, serve
from burstwatch.settings import Settings
from detection.messages import Event, Mention
from detection.records import Post
from streams.local import Listeners
from streams.sources.settings import SourceSettings
from streams.topics import EVENTS, MENTIONS, POSTS, Forgotten


def watch_sources(sources: Sequence[SourceSettings], settings: Settings) -> None:
    async def watch() -> None:
        listeners: Listeners = {EVENTS: partial(_show_news, News()), MENTIONS: _show_mentions}
        async with embedded(settings, listeners) as (pipeline, broker):

            async def publish(posts: list[Post]) -> None:
                await broker.drain()
                await broker.publish({POSTS: posts})

            pipeline.service(Polling(sources, pipeline.store, publish, settings.notify.to))
            pipeline.service(Inbox(pipeline.store, broker))
            await serve(pipeline, settings)

    logs.log_to_stderr(settings)
    exiting.run(watch())


def _show_mentions(mentions: Sequence[Mention | Forgotten]) -> None:
    """Weeks of history would push all else off the screen."""
    for found in mentions:
        if isinstance(found, Mention) and found.created_at.timestamp() > time.time() - MAX_DELAY:
            terminal.out.print(terminal.mention_line(found), soft_wrap=True)


def _show_news(news: News, events: Sequence[Event]) -> None:
    for event in events:
        news.show(event)
