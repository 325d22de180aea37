from itertools import islice, takewhile

from benchmarks.inputs import START, forum
from detection.records import DAY
from state.sqlite import SqliteStore
from tests.stored import Stored


class Metered(SqliteStore):
    written = 0

    async def _write(self, changes, guard):
        changes = list(changes)
        values = [value for _, _, value in changes if value]
        self.written += sum(len(b"".join(value) if isinstance(value, tuple) else value) for value in values)
        await super()._write(changes, guard)


def test_what_a_checkpoint_writes_follows_the_change_and_not_the_size_of_the_board():
    posts = forum(1, 3000)
    stored = Stored(Metered())
    stored.process(list(takewhile(lambda post: post.created_at < START + 8.5 * DAY, posts)))
    stored.checkpoint()
    whole, stored.store.written = stored.store.written, 0
    for post in islice(posts, 100):
        stored.process([post])
        stored.checkpoint()
    assert whole > 10_000_000
    assert 0 < stored.store.written < 100 * 10_000
