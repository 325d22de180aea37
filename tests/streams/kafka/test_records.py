"""Batches of any content, through aiokafka's own loop over them."""

import random
import struct
import tracemalloc

import pytest
from aiokafka import TopicPartition
from aiokafka.consumer.fetcher import READ_COMMITTED

from streams.codec import MAX_RECORD_BYTES
from streams.kafka.clients import AS_RECORDS, PartitionRecords
from streams.kafka.inflating import MAX_BATCH_BYTES
from streams.kafka.records import Batches
from tests.streams.kafka.batches import CODECS, CONTROL, TRANSACTIONAL, batch, record

COMPRESSIONS = [name for name in CODECS if name not in ("none", "unknown")]
THREE = [record(index, b"post %d" % index * 50) for index in range(3)]
AFTER = batch([record(0, b"after")], offset=3)


def messages(data, deserializer=AS_RECORDS, offset=0, aborted=()):
    part, batches = TopicPartition("t", 0), Batches(data)
    return list(PartitionRecords(part, batches, aborted, offset, None, deserializer, True, READ_COMMITTED))


def read(data, offset=0):
    """By offset, the value or why there is none."""
    found = {}
    for records in messages(data, offset=offset):
        found |= zip(records.offsets, records.payloads, strict=True)
        found |= {refusal.offset: str(refusal.error) for refusal in records.refusals}
    return found


@pytest.mark.parametrize("compression", ["none", *COMPRESSIONS])
def test_sound_batches_read_as_aiokafka_reads_them(compression):
    chance = random.Random(1)
    records = [
        record(index, chance.randbytes(size), chance.choice([None, b"", b"k" * 200]), [(b"name", None)])
        for index, size in enumerate(chance.choices([0, 1, 63, 64, 9000, 70_000], k=200))
    ]
    whole = batch(records, compression)
    data = whole + batch(THREE, compression, offset=200) + whole[:100]

    ours = [
        (*one, records.has_producer_times)
        for records in messages(data)
        for one in zip(records.offsets, records.arrivals, records.payloads, strict=True)
    ]
    theirs = messages(data, deserializer=None)
    assert ours == [(one.offset, one.timestamp / 1000, one.value, one.timestamp_type == 0) for one in theirs]
    assert len(ours) == 203


def test_another_consumer_of_the_process_still_gets_keys_and_headers():
    (message,) = messages(batch([record(0, b"value", b"key", [(b"name", b"text")])]), deserializer=None)
    assert (message.key, message.headers) == (b"key", (("name", b"text"),))


@pytest.mark.parametrize("offset", [0, 1, 30, 57, 99, 100])
def test_reading_begins_at_the_offset_even_within_a_batch(offset):
    sizes = [MAX_RECORD_BYTES + 1 if index % 30 == 0 else 20_000 for index in range(100)]
    data = batch([record(index, bytes(size)) for index, size in enumerate(sizes)], "zstd")
    assert sorted(read(data, offset)) == list(range(offset, 100))


def test_only_committed_records_are_read_also_where_compaction_has_emptied_a_marker():
    abort, commit = ([record(0, bytes(6), struct.pack(">hh", 0, kind))] for kind in (0, 1))
    data = b"".join(
        [
            batch([], offset=0, flags=TRANSACTIONAL | CONTROL),
            batch(THREE, offset=1, flags=TRANSACTIONAL),
            batch(abort, offset=4, flags=TRANSACTIONAL | CONTROL),
            batch(THREE, offset=5, flags=TRANSACTIONAL),
            batch(commit, offset=8, flags=TRANSACTIONAL | CONTROL),
        ]
    )
    assert [records.offsets for records in messages(data, aborted=[(7, 1)])] == [[5, 6, 7]]


def test_a_batch_of_countless_empty_records_comes_in_small_parts():
    parts = messages(batch([record(index, b"") for index in range(20_000)], "zstd"))
    assert sum(len(records.payloads) for records in parts) == 20_000
    assert max(records.size for records in parts) < 300_000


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
