"""Keeps an agent's processors within their memory, by having them drop what the store holds."""

import asyncio
import ctypes
import platform
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from agents.processor import Processor
from state.store import StoreUnavailable

# Only live traffic gets the whole budget, because there each reload delays an event. A backlog's batches need
# room of their own and are large enough to be worth a reload, and an idle agent needs none.
FRUGAL_SHARE = 0.25
# Room to spare after shedding, or the very next batch would need another checkpoint.
SLACK = 0.25


async def keep_within(
    budget_bytes: float, processors: Mapping[int, Processor[Any]], save: Callable[[int], Awaitable[object]]
) -> bool:
    """First drops what is stored anyway, and only then checkpoints early in order to drop more.

    Earlier processors give way first. While the store is away it waits, since going on would fill the memory.
    Returns whether there was anything to drop.
    """

    def excess(share: float) -> int:
        return sum(processor.sheddable_bytes for processor in processors.values()) - int(share * budget_bytes)

    if excess(1) <= 0:
        return False
    for processor in processors.values():
        processor.shed(excess(1 - SLACK))
    if excess(1) <= 0:
        return True
    for partition, processor in processors.items():
        while excess(1 - SLACK) > 0:
            try:
                await save(partition)
            except StoreUnavailable:
                await asyncio.sleep(1)
            else:
                processor.shed(excess(1 - SLACK))
                break
    return True


def return_freed_memory() -> None:
    """glibc keeps the holes that small boards leave, though a busy board's large tables cannot use them."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
