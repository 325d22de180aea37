"""faust, with its own Kafka layer switched off: it hosts the agents and gives them whole batches.

Its consumer costs about 30 times more for each record than batches on a channel do.
"""

import asyncio
import logging
from collections.abc import AsyncIterable, Awaitable, Callable
from typing import Any

import faust.app
import mode

from agents.agent import Agent
from streams.broker import Batch

Handler = Callable[[list[Batch[Any]]], Awaitable[None]]


class App(faust.App):
    logger = logging.getLogger("faust")

    class BootStrategy(faust.app.BootStrategy):
        enable_kafka = False

    def __init__(self) -> None:
        super().__init__("burstwatch", agent_supervisor=mode.CrashingSupervisor, web_enabled=False)

    async def on_first_start(self) -> None:
        """faust would make folders for tables here, and there are none."""

    async def on_start(self) -> None:
        """faust would build its Kafka consumer here."""
        self.finalize()
        self.flow_control.resume()

    async def on_started(self) -> None:
        """faust would wait for tables to recover here."""

    def host(self, agent: Agent[Any]) -> Handler:
        """Returns a call that passes batches to the agent, waits for it, and raises what it raises."""
        channel = self.channel(maxsize=1)

        async def work(stream: AsyncIterable[tuple[list[Batch[Any]], asyncio.Future[None]]]) -> None:
            async for batches, handled in stream:
                try:
                    await agent.handle(batches)
                except Exception as error:
                    if not handled.cancelled():
                        handled.set_exception(error)
                else:
                    if not handled.cancelled():
                        handled.set_result(None)
                finally:
                    # If the work itself was cancelled, the caller must not wait for ever.
                    handled.cancel()

        self.agent(channel, name=agent.name)(work)

        async def hand(batches: list[Batch[Any]]) -> None:
            handled: asyncio.Future[None] = asyncio.get_running_loop().create_future()
            await channel.put((batches, handled))  # type: ignore[arg-type]
            await handled

        return hand
