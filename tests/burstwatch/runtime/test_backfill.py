import asyncio

import pytest

from burstwatch.runtime.backfill import Backfill
from detection.errors import BurstwatchError
from detection.records import DAY, Post
from tests.boards import NOW
from tests.stored import Stored


def test_only_posts_that_their_board_would_refuse_are_held_back_and_the_remedy_is_named():
    stored = Stored()
    stored.process(
        [Post("0", "tried", NOW, "a test"), *(Post(f"{n}", "used", NOW, "talk") for n in range(20))]
    )
    stored.checkpoint()
    posts = [
        Post(f"old{days}", board, NOW - days * DAY) for board in ("used", "tried", "new") for days in (69, 71)
    ]
    backfill = Backfill(stored.store)

    admitted = asyncio.run(backfill.admit(posts))

    assert admitted == [post for post in posts if (post.board, post.id) != ("used", "old71")]
    assert [posts[place] for place, _ in stored.process(posts).rejected] == [posts[1]]
    with pytest.raises(BurstwatchError, match=r"1 posts were not sent.*'used'.*replay"):
        backfill.check()
