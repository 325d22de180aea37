"""The base of everything that runs in the background: a mode service, as faust's own parts are.

Services form a tree under the app. An error in any of their tasks crashes the whole tree.
"""

import asyncio
from collections.abc import Awaitable

import mode

from streams.tasks import end


class Service(mode.Service):
    logger = mode.get_logger("faust.burstwatch")

    async def on_stop(self) -> None:
        await self.cancel_tasks()

    async def cancel_tasks(self) -> None:
        """mode would cancel each only once, which the clients of Kafka and Redis can miss."""
        await end(list(self._futures))

    async def _execute_task(self, task: Awaitable[object]) -> None:
        """mode would go on without a task that a library has cancelled by mistake."""
        try:
            await task
        except BaseException as error:
            if not (self.should_stop and isinstance(error, asyncio.CancelledError)):
                await self.crash(error)
