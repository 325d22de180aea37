"""Live sources through the embedded pipeline, with their news on the terminal."""

from collections.abc import Sequence

from agents.polling import Polling
from burstwatch import exiting, logs, terminal
from burstwatch.running import embedded, serve
from burstwatch.settings import Settings
from detection.messages import Event
from detection.records import Post
from streams.local import Listeners
from streams.sources.settings import SourceSettings
from streams.topics import EVENTS, POSTS


def watch_sources(sources: Sequence[SourceSettings], settings: Settings) -> None:
    async def watch() -> None:
        listeners: Listeners = {EVENTS: _show_news}
        async with embedded(settings, listeners) as (pipeline, broker):

            async def publish(posts: list[Post]) -> None:
                await broker.drain()
                await broker.publish({POSTS: posts})

            await serve(pipeline, settings, Polling(sources, pipeline.store, publish, settings.notify.to).run)

    logs.log_to_stderr(settings)
    exiting.run(watch())


def _show_news(events: Sequence[Event]) -> None:
    for event in events:
        if event.change == "opened" or event.relabel:
            terminal.out.print(terminal.event_line(event), soft_wrap=True)
