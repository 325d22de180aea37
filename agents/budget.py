"""Keeps an agent's processors within their memory, by having them drop what the store holds."""

import asyncio
import ctypes
import platform
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from agents.processor import Processor
from state.store import StoreUnavailable

# The share of the budget that quiet boards get during a backlog, whose batches need room of their own, and
# while the agent is idle. Live traffic gets all of it, because there each reload delays an event.
REDUCED_SHARE = 0.25
# Room to spare after evicting, or the very next batch would evict again.
SLACK = 0.25

Save = Callable[[int], Awaitable[object]]


async def keep_within(
    budget_bytes: float, quiet_share: float, processors: Mapping[int, Processor[Any]], save: Save
) -> bool:
    """It evicts from the processors in their order. Returns whether there was anything to drop.

    The largest busy board is outside the budget, since it would be read back at once.
    """
    quiet = sum(processor.quiet_bytes for processor in processors.values())
    busy = sorted(size for processor in processors.values() for size in processor.busy_sizes)[:-1]
    # Quiet boards make way for busy ones, down to the reduced share.
    quiet_limit = min(quiet_share * budget_bytes, max(REDUCED_SHARE * budget_bytes, budget_bytes - sum(busy)))
    quiet_excess = quiet - (1 - SLACK) * quiet_limit if quiet > quiet_limit else 0
    busy_excess = sum(busy) - (1 - REDUCED_SHARE) * budget_bytes
    has_excess = quiet_excess > 0 or busy_excess > 0
    for partition, processor in processors.items():
        quiet_excess -= processor.evict(quiet_excess, are_busy=False)
        busy_excess -= processor.evict(busy_excess, are_busy=True)
        if processor.is_overdue:
            await _save_when_possible(save, partition)
    return has_excess


async def _save_when_possible(save: Save, partition: int) -> None:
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


def map_large_blocks() -> None:
    """Left alone, glibc puts blocks of up to 32 MB on its heap, where the holes add a fifth to the peak."""
    if platform.libc_ver()[0] == "glibc":
        mmap_threshold, trim_threshold = -3, -1
        ctypes.CDLL(None).mallopt(mmap_threshold, 1_000_000)
        ctypes.CDLL(None).mallopt(trim_threshold, 32_000_000)
