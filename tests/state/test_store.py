"""The contract of every store."""

import zlib
from contextlib import aclosing
from pathlib import Path

import pytest

from detection.errors import BurstwatchError
from scripts.services import free_port
from state.lease import Lease
from state.redis import RedisStore
from state.sqlite import SqliteStore
from state.store import ABOUT, FORMAT, HEADER, Appended, Conflict, Guard, StoreUnavailable


async def test_reads_whole_tables_or_some_fields(store):
    await store.write({"a": {"x": b"1", "y": b"", "z": b"3"}, "b": {"x": b"4"}})
    await store.write({"a": {"z": None, "absent": None}, "untouched": {}})

    assert await store.read("a") == {"x": b"1", "y": b""}
    assert await store.read("a", ["y", "z"]) == {"y": b""}
    assert await store.read("a", []) == {}
    assert sorted(await store.fields("a")) == ["x", "y"]
    assert await store.get("absent", "x") is None


async def test_appending_keeps_the_checksum_right_and_is_part_of_the_transaction(store):
    for tail in b"\0one", b"", b"\xfftwo":
        await store.write({"a": {"x": Appended(tail)}})
    with pytest.raises(Conflict):
        await store.write({"a": {"x": Appended(b"three")}}, Guard("a", "y", b"absent"))

    assert await store.read("a") == {"x": b"\0one\xfftwo"}


async def test_a_write_whose_guard_fails_changes_nothing(store):
    await store.write({"a": {"x": b"1"}}, Guard("a", "x", None))
    for stale in None, b"0":
        with pytest.raises(Conflict):
            await store.write({"a": {"x": b"2"}, "b": {"x": b"2"}}, Guard("a", "x", stale))

    assert (await store.read("a"), await store.read("b")) == ({"x": b"1"}, {})


async def test_a_write_to_the_tables_of_several_partitions_and_to_shared_ones_is_whole(store):
    tables = ["burst:1", "burst:2:erased", "board:a%7B:days", "board:b:days", "events"]
    await store.write({table: {"x": b"1", "y": b"1"} for table in tables})
    changes = {table: {"x": Appended(b"2"), "y": None, "z": memoryview(b"")} for table in tables}
    for guarded in tables:
        with pytest.raises(Conflict):
            await store.write(changes, Guard(guarded, "x", b"stale"))
    await store.write(changes, Guard("burst:3", "x", None))

    assert [await store.read(table) for table in tables] == [{"x": b"12", "z": b""}] * len(tables)


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [
        (HEADER.pack(FORMAT + 1, zlib.crc32(b"new")) + b"new", "upgrade burstwatch"),
        (HEADER.pack(FORMAT, zlib.crc32(b"whole")) + b"who", "damaged"),
        (b"x", "damaged"),
    ],
)
async def test_newer_and_damaged_values_are_refused_and_left(store, monkeypatch, stored, complaint):
    with monkeypatch.context() as patch:
        patch.setattr("state.store._frame", lambda *_: stored)
        await store.write({ABOUT: {"format": b""}})

    with pytest.raises(BurstwatchError, match=complaint):
        await store.check()
    assert await store._read(ABOUT, ["format"]) == {"format": stored}


async def test_a_lease_ends_when_another_worker_takes_it(store):
    first = await Lease.find(store, "burst", 0)
    await first.take()
    await first.save({"a": {"x": b"first"}}, 10, 1.0)
    second = await Lease.find(store, "burst", 0)
    await second.take()

    with pytest.raises(Conflict):
        await first.save({"a": {"x": b"stale"}}, 20, 2.0)
    assert (second.cursor.offset, await store.get("a", "x")) == (10, b"first")
    assert (await first.is_held(), await second.is_held()) == (False, True)


async def test_a_lease_cannot_be_taken_on_state_that_changed_while_it_was_loaded(store):
    first = await Lease.find(store, "burst", 0)
    await first.take()
    second = await Lease.find(store, "burst", 0)
    await first.save({}, 10, 1.0)

    with pytest.raises(Conflict):
        await second.take()


async def test_boards_that_were_stored_for_another_number_of_partitions_are_refused(store):
    await (await Lease.find(store, "classifier", 0)).take()
    with pytest.raises(BurstwatchError, match="over 4 partitions, and Kafka's topics over 6"):
        await store.set_homes(6)


async def test_prefixes_keep_deployments_apart(redis_url, prefix):
    async with (
        aclosing(RedisStore(redis_url, prefix)) as one,
        aclosing(RedisStore(redis_url, f"{prefix}2")) as two,
    ):
        await one.write({"a": {"x": b"1"}})
        assert await two.read("a") == {}


async def test_a_missing_redis_is_named_without_its_password():
    port = free_port()
    async with aclosing(RedisStore(f"redis://:hunter2@127.0.0.1:{port}", "p")) as store:
        with pytest.raises(StoreUnavailable, match=f"Redis at 127.0.0.1:{port}") as error:
            await store.check()
    assert "hunter2" not in str(error.value)


async def test_one_process_at_a_time_owns_a_state_file(tmp_path):
    path = tmp_path / "state.sqlite"
    async with aclosing(SqliteStore(path, exclusive=True)):
        with pytest.raises(BurstwatchError, match="in use"):
            SqliteStore(path, exclusive=True)
        await SqliteStore(path).aclose()
    await SqliteStore(path, exclusive=True).aclose()
    assert path.stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("link", "complaint"), [(Path.symlink_to, "in use"), (Path.hardlink_to, "has 2 hard links")]
)
async def test_another_name_for_a_state_file_does_not_make_it_free(tmp_path, monkeypatch, link, complaint):
    monkeypatch.chdir(tmp_path)
    async with aclosing(SqliteStore(tmp_path / "state.sqlite", exclusive=True)):
        with pytest.raises(BurstwatchError, match="in use"):
            SqliteStore(Path("state.sqlite"), exclusive=True)
        link(Path("other"), "state.sqlite")
        with pytest.raises(BurstwatchError, match=complaint):
            SqliteStore(Path("other"), exclusive=True)


def test_a_file_that_is_no_database_is_refused_and_left(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes\n" * 100)

    with pytest.raises(BurstwatchError, match="not a database"):
        SqliteStore(path)
    assert path.read_text() == "my notes\n" * 100
