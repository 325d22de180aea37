"""Live sources through the embedded pipeline, with their news on the terminal."""

from collections.abc import Sequence
from functools import partial

from agents.inbox import pass_on
from agents.polling import Polling
from burstwatch import exiting, logs
from burstwatch.incident_lines import News
from burstwatch.running import embedded, serve
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import Post
from streams.local import Listeners
from streams.sources.settings import SourceSettings
from streams.topics import EVENTS, POSTS


def watch_sources(sources: Sequence[SourceSettings], settings: Settings) -> None:
    async def watch() -> None:
        listeners: Listeners = {EVENTS: partial(_show_news, News())}
        async with embedded(settings, listeners) as (pipeline, broker):

            async def publish(posts: list[Post]) -> None:
                await broker.drain()
                await broker.publish({POSTS: posts})

            polling = Polling(sources, pipeline.store, publish, settings.notify.to)
            await serve(pipeline, settings, polling.run, partial(pass_on, pipeline.store, broker))

    logs.log_to_stderr(settings)
    exiting.run(watch())


def _show_news(news: News, events: Sequence[Event]) -> None:
    for event in events:
        news.show(event)
