from random import Random

import pytest

from state.write_buffer import WriteBuffer


@pytest.mark.parametrize("seed", range(5))
async def test_a_buffer_reads_and_writes_as_its_changes_made_one_by_one_would(store, seed):
    random, expected = Random(seed), {"a": b"1", "b": b"2"}
    await store.write({"t": dict(expected)})
    buffer = WriteBuffer(store)
    for _ in range(12):
        field, value, luck = random.choice("abc"), random.randbytes(2), random.random()
        if luck < 0.5:
            buffer.append("t", field, value)
            expected[field] = expected.get(field, b"") + value
        elif luck < 0.75:
            buffer.put("t", {field: value})
            expected[field] = value
        elif luck < 0.95:
            buffer.put("t", {field: None})
            expected.pop(field, None)
        else:
            await buffer.clear("t")
            expected = {}
        assert await buffer.read("t") == expected
        assert sorted(await buffer.fields("t")) == sorted(expected)
    await store.write(buffer.changes)
    assert await store.read("t") == expected
