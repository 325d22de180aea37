"""Ending tasks for certain.

One `cancel` is not enough. Python 3.11's `wait_for`, which the clients of Kafka and Redis use, drops a
cancellation that comes together with its result, and the task then runs on.
"""

import asyncio
from collections.abc import Collection
from typing import Any

AGAIN_SECONDS = 0.5


def _keep_cancelling(task: asyncio.Future[Any]) -> None:
    if task.cancel():
        task.get_loop().call_later(AGAIN_SECONDS, _keep_cancelling, task)


async def end(tasks: Collection[asyncio.Future[Any]]) -> list[Exception]:
    """Returns once all have ended, with the errors of those that failed."""
    for task in tasks:
        _keep_cancelling(task)
    # Shielded, or it could not be given up on while a task holds out.
    results = await asyncio.shield(asyncio.gather(*tasks, return_exceptions=True))
    return [result for result in results if isinstance(result, Exception)]
