"""Keeps an agent's processors within their memory, by having them drop what the store holds."""

import asyncio
import ctypes
import platform
from collections.abc import Awaitable, Callable, Mapping
from math import inf
from typing import Any

from agents.processor import Processor
from state.store import StoreUnavailable

# Only live traffic gets the whole budget for its quiet boards, because there each reload delays an event. A
# backlog's batches need room of their own and are large enough to be worth a reload, and an idle agent needs none.
FRUGAL_SHARE = 0.25
# A larger board is busy, and would be read back at once. It goes only when the whole budget is spent.
MAX_QUIET_BYTES = 16_000_000
# Room to spare after shedding, or the very next batch would need another checkpoint.
SLACK = 0.25

Processors = Mapping[int, Processor[Any]]
Save = Callable[[int], Awaitable[object]]


async def keep_within(budget_bytes: float, quiet_share: float, processors: Processors, save: Save) -> bool:
    """The largest board is outside the budget. Returns whether there was anything to drop."""
    for partition, processor in processors.items():
        if processor.is_overdue:
            await _insist(save, partition)
    largest = max((size for processor in processors.values() for size in processor.sizes), default=0)
    has_shed = await _shed(quiet_share * budget_bytes, MAX_QUIET_BYTES, processors, save)
    return (largest > MAX_QUIET_BYTES and await _shed(budget_bytes + largest, inf, processors, save)) or has_shed


async def _shed(limit: float, up_to_size: float, processors: Processors, save: Save) -> bool:
    """First drops what is stored anyway, and only then checkpoints early. Earlier processors give way first."""

    def excess(share: float) -> int:
        sizes = (size for processor in processors.values() for size in processor.sizes if size <= up_to_size)
        return sum(sizes) - int(share * limit)

    if excess(1) <= 0:
        return False
    for processor in processors.values():
        processor.shed(excess(1 - SLACK), up_to_size)
    for partition, processor in processors.items() if excess(1) > 0 else ():
        if excess(1 - SLACK) > 0:
            await _insist(save, partition)
            processor.shed(excess(1 - SLACK), up_to_size)
    return True


async def _insist(save: Save, partition: int) -> None:
    """While the store is away it waits, since going on would fill the memory."""
    while True:
        try:
            await save(partition)
        except StoreUnavailable:
            await asyncio.sleep(1)
        else:
            return


def return_freed_memory() -> None:
    """glibc keeps the holes that small boards leave, though a busy board's large tables cannot use them."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
