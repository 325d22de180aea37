from random import Random

import pytest

from state.draft import Draft


@pytest.mark.parametrize("seed", range(5))
async def test_a_draft_reads_and_writes_as_its_changes_made_one_by_one_would(store, seed):
    random, expected = Random(seed), {"a": b"1", "b": b"2"}
    await store.write({"t": dict(expected)})
    draft = Draft(store)
    for _ in range(12):
        field, value, luck = random.choice("abc"), random.randbytes(2), random.random()
        if luck < 0.5:
            draft.append("t", field, value)
            expected[field] = expected.get(field, b"") + value
        elif luck < 0.75:
            draft.put("t", {field: value})
            expected[field] = value
        elif luck < 0.95:
            draft.put("t", {field: None})
            expected.pop(field, None)
        else:
            await draft.clear("t")
            expected = {}
        assert await draft.read("t") == expected
        assert sorted(await draft.fields("t")) == sorted(expected)
    await store.write(draft.changes)
    assert await store.read("t") == expected
