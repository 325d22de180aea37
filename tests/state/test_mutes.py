import pytest

from detection.records import DAY, Decision, Mute
from state.mutes import MUTES, read_mutes, write_mutes
from state.write_buffer import WriteBuffer
from streams.codec import InvalidRecord, decode_record, encode_record


async def log(store, *mutes, is_home=lambda board: True):
    buffer = WriteBuffer(store)
    await write_mutes(buffer, mutes, is_home)
    await store.write(buffer.changes)


async def test_a_mute_replaces_the_last_of_the_same_and_one_that_has_ended_lifts_it(store):
    await log(store, Mute(term="Drill", at=0, until=10), Mute(board="b", at=0, until=20))
    await log(store, longer := Mute(term="drill", at=1, until=30))
    assert await read_mutes(store, 25) == [longer]
    await log(store, Mute(term="drill", at=2, until=2))
    assert [mute.board for mute in await read_mutes(store, 2)] == ["b"]


async def test_a_partition_clears_away_only_its_own_ended_mutes(store):
    await log(store, Mute(board="ours", at=0, until=10), Mute(board="theirs", at=0, until=10))
    await log(store, Mute(at=20, until=30), is_home=lambda board: board != "theirs")
    assert len(await store.fields(MUTES)) == 2
    assert [mute.board for mute in await read_mutes(store, 0)] == ["theirs", "*"]


@pytest.mark.parametrize(
    "record", [Mute(term="x", at=1, until=DAY), Decision("b", "t", "mute", 1, "ops", "Why", 2)]
)
def test_a_record_comes_back_from_the_log_as_it_was(record):
    assert decode_record(encode_record(record)) == record


@pytest.mark.parametrize(
    "fields",
    [
        '"burstwatch": "mute", "at": 0, "until": 9',
        '"burstwatch": "mute", "board": "*", "word": "drill", "at": 0, "until": 9',
        '"burstwatch": "mute", "board": "*", "at": 0, "until": 1e9',
        '"burstwatch": "decision", "board": "b", "topic_id": "t", "action": "shrug", "at": 0',
        '"burstwatch": "decision", "board": "b", "topic_id": "t", "action": "resolve", "at": 1e300',
    ],
)
def test_an_unclear_record_is_set_aside(fields):
    with pytest.raises(InvalidRecord, match="bad_field"):
        decode_record(f"{{{fields}}}".encode())
