"""Writes across slots, by writers that are interleaved, frozen and killed at any step."""

import asyncio
import random
from contextlib import aclosing, suppress

import pytest

from state.slots import AcrossSlots, by_slot, slot_of
from state.sqlite import SqliteStore
from state.store import Appended, Conflict, Guard, StoreUnavailable

TABLES = ["burst:0", "burst:1", "events"]


@pytest.mark.parametrize(
    ("table", "slot"),
    [
        ("burst:3", "3"),
        ("burst:11:lease", "11"),
        ("board:r%2Fa%3A1:days", "5"),
        ("boards", "shared"),
        ("classifier:3:lease", "shared"),
        ("notifier:outbox:12", "shared"),
    ],
)
def test_a_board_shares_the_slot_of_its_partition(table, slot):
    assert slot_of(table, {"r/a:1": 5}.get) == slot


@pytest.mark.parametrize("seed", range(30))
async def test_every_slot_takes_each_committed_write_once_and_in_order(seed):
    chance, store, lock = random.Random(seed), SqliteStore(), asyncio.Lock()
    acknowledged, refused, is_calm = [], [], False

    async def stumble():
        for _ in range(chance.choice([0, 1, 2, 200]) if chance.random() < 0.3 else 0):
            await asyncio.sleep(0)
        if not is_calm and chance.random() < 0.02:
            raise StoreUnavailable

    async def get(table, field):
        await stumble()
        async with lock:
            return await store.get(table, field)

    async def write_in_slot(changes, *guards):
        assert len({slot_of(table, None) for table in [*changes, *(one.table for one in guards)]}) == 1
        await stumble()
        async with lock:
            if [await store.get(one.table, one.field) for one in guards] != [one.value for one in guards]:
                raise Conflict
            await store.write(changes)
        await stumble()

    async def writer(marks, is_guarded):
        for mark in marks:
            changes = by_slot({table: {"log": Appended(bytes([mark]))} for table in TABLES}, None)
            with suppress(StoreUnavailable):
                guards = [Guard("burst:0", "log", await get("burst:0", "log"))] if is_guarded else []
                try:
                    await across.write("0", changes, *guards)
                    acknowledged.append(mark)
                except Conflict:
                    assert is_guarded
                    refused.append(mark)

    across = AcrossSlots(get, write_in_slot)
    async with aclosing(store):
        await asyncio.gather(*(writer(range(start, 32, 4), start % 2) for start in range(4)))
        is_calm = True
        await across.finish("0")
        first, *others = [await store.get(table, "log") for table in TABLES]

    assert others == [first, first]
    assert len(set(first)) == len(first)
    assert set(acknowledged) <= set(first) <= set(range(32)) - set(refused)
