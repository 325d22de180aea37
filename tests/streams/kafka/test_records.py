"""Batches of any content, through aiokafka's own loop over them."""

import random
import struct
import tracemalloc

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED, PartitionRecords
from aiokafka.record.memory_records import MemoryRecords

from streams.codec import MAX_RECORD_BYTES
from streams.kafka.inflating import MAX_BATCH_BYTES
from streams.kafka.records import Batches, refusal
from tests.streams.kafka.batches import CODECS, batch, record

COMPRESSIONS = [name for name in CODECS if name not in ("none", "unknown")]
THREE = [record(index, b"post %d" % index * 50) for index in range(3)]
AFTER = batch([record(0, b"after")], offset=3)


def messages(data, reader=Batches):
    return list(
        PartitionRecords(TopicPartition("t", 0), reader(data), [], 0, None, None, True, READ_COMMITTED)
    )


def read(data):
    """By offset, the value or why there is none."""
    return {one.offset: str(refusal(one)) if one.headers else one.value for one in messages(data)}


@pytest.mark.parametrize("compression", ["none", *COMPRESSIONS])
def test_sound_batches_read_as_aiokafka_reads_them(compression):
    chance = random.Random(1)
    records = [
        record(index, chance.randbytes(size), chance.choice([None, b"", b"k" * 200]), [(b"name", None)])
        for index, size in enumerate(chance.choices([0, 1, 63, 64, 9000, 70_000], k=200))
    ]
    whole = batch(records, compression)
    data = whole + batch(THREE, compression, offset=200) + whole[:100]

    ours, theirs = (
        [(one.offset, one.timestamp, one.timestamp_type, one.value) for one in messages(data, reader)]
        for reader in (Batches, MemoryRecords)
    )
    assert ours == theirs
    assert len(ours) == 203


def test_a_header_that_is_not_utf8_costs_nothing():
    records = [record(0, b"a"), record(1, b"b", headers=[(b"\xff", b"")]), record(2, None)]
    assert read(batch(records)) == {0: b"a", 1: b"b", 2: b""}


def test_an_oversized_record_costs_only_itself():
    found = read(batch([record(0, b"x" * (MAX_RECORD_BYTES + 1)), record(1, b"b")], "zstd"))
    assert found == {0: f"too_large: over the limit of {MAX_RECORD_BYTES} bytes", 1: b"b"}


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_batch_that_inflates_past_the_limit_is_refused(compression):
    data = batch([record(index, bytes(MAX_BATCH_BYTES // 2)) for index in range(3)], compression) + AFTER

    tracemalloc.start()
    found, (_, peak) = read(data), tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert found[2].startswith("too_large: the batch with offsets 0 to 2 is left out")
    assert f"{compression.split()[0]} inflate to over the limit of {MAX_BATCH_BYTES}" in found[2]
    assert (list(found), found[3]) == ([2, 3], b"after")
    assert peak < MAX_BATCH_BYTES / 4


def changed(data, at, new):
    return data[:at] + new + data[at + len(new) :]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (changed(batch(THREE), 100, b"?"), "its checksum is wrong"),
        (changed(batch(THREE), 23, struct.pack(">i", 1000)), "its checksum is wrong"),
        (changed(batch(THREE), 57, struct.pack(">i", -7)), "its checksum is wrong"),
        (batch(THREE, "unknown"), "number 7, is unknown"),
        (batch(THREE, spoil=lambda _: b"\xff" * 99), "malformed"),
        *((batch(THREE, name, spoil=lambda data: data[:-9]), "is not valid") for name in COMPRESSIONS),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_batch_is_refused_and_the_next_is_read(bad, cause):
    found = read(bad + AFTER)
    assert found[2].startswith("bad_batch: the batch with offsets 0 to 2")
    assert cause in found[2]
    assert (list(found), found[3]) == ([2, 3], b"after")


@pytest.mark.parametrize("compression", ["none", *COMPRESSIONS])
def test_no_damage_under_a_right_checksum_keeps_the_next_batch_from_being_read(compression):
    chance = random.Random(1)

    def spoil(data):
        return changed(data, chance.randrange(min(len(data), 40)), chance.randbytes(chance.randint(1, 12)))

    for _ in range(500):
        assert read(batch(THREE, compression, spoil=spoil) + AFTER)[3] == b"after"
