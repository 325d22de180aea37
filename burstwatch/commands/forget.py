from typing import TYPE_CHECKING

import click

from burstwatch.options.settings import settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings
    from state.store import Store


@click.command()
@click.argument("board")
@click.option("--author", metavar="NAME", help="Erase only this author from the board.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@settings_options("kafka", "redis", "prefix", "state")
def forget(board: str, author: str | None, yes: bool, settings: "Settings") -> None:
    """Erase a board, or one author of it, from the stored state.

    With Kafka, the request joins the board's log, so it also holds after a rebuild; what Kafka itself keeps
    stays until its retention ends. Without Kafka, stop `watch` first.
    """
    import asyncio
    import time
    from pathlib import Path

    from agents.history import names_author
    from burstwatch import terminal
    from burstwatch.runtime import logs
    from detection.errors import BurstwatchError
    from detection.messages import utc
    from detection.records import DAY, Forget
    from state.boards import board_names, has_author
    from state.events import events_between
    from streams.codec import MAX_NAME_LENGTH
    from streams.topics import POSTS

    # An unset shell variable must not widen the request to the whole board.
    if author == "" or not board:
        raise click.BadParameter("the name is empty", param_hint="--author" if board else "BOARD")
    if max(len(board), len(author or "")) > MAX_NAME_LENGTH:
        raise click.UsageError(f"no board or author has a name of over {MAX_NAME_LENGTH} characters")
    request = Forget(board, author or "")
    what = f"the author {author!r} from {board!r}" if author else f"all of the board {board!r}"

    async def complaint_about(store: "Store") -> str | None:
        # Closed topics outlast the retention of their board's posts.
        events = await events_between(store, utc(0), utc(time.time() + DAY), [board])
        if not events and board not in await board_names(store):
            return f"{store.name} holds no board {board!r}"
        is_named = any(names_author(event, request.author) for event in events)
        if author and not is_named and not await has_author(store, board, author):
            return (
                f"nobody called {author!r} has posted on {board!r} within its retention; names match exactly"
            )
        return None

    async def on_kafka() -> None:
        from burstwatch.runtime.servers import open_kafka, open_store

        complaint = None
        if settings.redis:
            async with open_store(settings) as store:
                complaint = await complaint_about(store)
        async with open_kafka(settings) as broker:
            await broker.publish({POSTS: [request]})
        if complaint:
            terminal.note(f"So far {complaint}. The request is sent for posts that may be on their way.")
        if not settings.redis:
            terminal.note(
                "Without --redis the name is not checked. A worker logs a request that matches nothing."
            )
        click.echo(f"Asked the workers to erase {what}.")

    async def on_file() -> None:
        from agents.notifier.processor import add_notifier
        from burstwatch.runtime.running import embedded
        from state.live_from import clear_live_from

        async with embedded(settings) as (pipeline, broker):
            if settings.notify.destinations:
                # Posts that a killed `watch` left may yield events now. The next `watch` delivers these.
                add_notifier(pipeline, settings.notify, settings.timezone, sending=False)

            async def erase() -> None:
                await broker.drain()
                await pipeline.checkpoint()
                complaint = await complaint_about(pipeline.store)
                await broker.publish({POSTS: [request]})
                await broker.drain()
                await pipeline.checkpoint()
                if complaint:
                    raise BurstwatchError(complaint)
                if not author:
                    # The burst agent would clear this later, but the pipeline stops first.
                    await clear_live_from(pipeline.store, [board])

            await pipeline.run(erase)
            await pipeline.store.compact()
        click.echo(f"Erased {what}.")

    if not settings.kafka and not Path(settings.state).exists():
        raise BurstwatchError(f"there is no state at {settings.state}; name it with --state or --kafka")
    if not yes:
        place = f"the deployment {settings.prefix!r} at {settings.kafka}"
        click.confirm(f"Erase {what}, in {place if settings.kafka else settings.state}?", abort=True)
    logs.log_to_stderr(settings)
    asyncio.run(on_kafka() if settings.kafka else on_file())
