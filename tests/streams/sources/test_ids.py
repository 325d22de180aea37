"""The detector drops a post whose id it knows on that board. So no id may come twice, nor change."""

import json
import random
import time

import pytest

from streams.formats.names import digest
from streams.sources import feed as feed_source
from streams.sources.poller import RESTORE_WARNING
from tests.forums import FakeDiscourse, FakeFeed, FakeLemmy
from tests.streams.sources.polling import Inbox, quick, until

SITES = {
    "discourse": FakeDiscourse,
    "old discourse": lambda: FakeDiscourse(old_paging=True),
    "feed": lambda: FakeFeed(paged=True),
    "lemmy": FakeLemmy,
}


class Writer:
    """Each post is later than the last, and has a text of its own."""

    def __init__(self, site):
        self.site, self.at, self.count = site, time.time() - 100_000, 0

    def write(self, count):
        for _ in range(count):
            self.at, self.count = self.at + 10, self.count + 1
            self.site.write("".join(chr(97 + int(digit)) for digit in str(self.count)), at=self.at)

    def lose(self, count):
        if isinstance(self.site, FakeDiscourse):
            self.site.restore(self.site.last_id - count)
        else:
            del (self.site.entries if isinstance(self.site, FakeFeed) else self.site.views["post"])[-count:]


def counted(inbox):
    """The texts that the detector would take."""
    return list({post.id: post.text for post in reversed(inbox.posts)}.values())


def first_release_cursor(kind, position, newest_post_at):
    cursor = {"kind": kind, "position": position, "boards": ["ours"], "newest_post_at": newest_post_at}
    return json.dumps(cursor).encode()


@pytest.mark.parametrize("kind", SITES)
async def test_two_forums_on_one_board_share_no_id_and_no_thread(kind):
    async with SITES[kind]() as one, SITES[kind]() as other:
        inbox = Inbox()
        for site in one, other:
            site.write(at=time.time() // 60 * 60)
            await inbox.catch_up(quick(site.url, board="ours"))
    assert len({post.id for post in inbox.posts}) == len({post.thread_id for post in inbox.posts}) == 2


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SITES)
async def test_a_forum_restored_from_a_backup_loses_no_post_and_repeats_none(kind, seed):
    rng, inbox = random.Random(seed), Inbox()
    async with SITES[kind]() as site:
        writer = Writer(site)
        writer.write(200)
        await inbox.catch_up(quick(site.url))
        for _ in range(2):
            writer.lose(rng.choice([1, 7, 70]))
            for count in rng.sample([0, 1, 5, 120], 4):
                writer.write(count)
                await inbox.catch_up(quick(site.url))
    assert len(counted(inbox)) == len(set(counted(inbox))) == writer.count
    assert len({post.thread_id for post in inbox.posts}) == writer.count or kind == "feed"


async def test_a_feed_restored_to_before_all_that_is_remembered_loses_no_post(monkeypatch):
    monkeypatch.setattr(feed_source, "REMEMBERED_ENTRIES", 20)
    async with FakeFeed() as site:
        writer, inbox = Writer(site), Inbox()
        for lost, written in (0, 15), (0, 15), (0, 15), (0, 15), (50, 3), (0, 3):
            if lost:
                writer.lose(lost)
            writer.write(written)
            await inbox.catch_up(quick(site.url))
    assert len(counted(inbox)) == len(set(counted(inbox))) == writer.count


@pytest.mark.parametrize("kind", ["discourse", "feed"])
async def test_a_restore_is_told_and_an_edit_is_no_restore(kind, caplog):
    async with SITES[kind]() as site:
        writer, inbox = Writer(site), Inbox()
        writer.write(3)
        await inbox.catch_up(quick(site.url))
        if kind == "feed":
            site.entries[-1] = site.entries[-1].replace("<description>", "<description>Edited ")
        else:
            site.posts[-1]["cooked"] = "Edited"
        await inbox.catch_up(quick(site.url))
        assert (len(inbox.posts), RESTORE_WARNING in caplog.text) == (3, False)
        writer.lose(1)
        writer.write(1)
        await inbox.catch_up(quick(site.url))
    assert (len(inbox.posts), RESTORE_WARNING in caplog.text) == (4, True)


@pytest.mark.parametrize("board", [None, "ours"])
@pytest.mark.parametrize("kind", ["discourse", "feed"])
async def test_a_cursor_of_the_first_release_goes_on_and_its_unsaved_posts_keep_their_ids(kind, board):
    async with SITES[kind]() as site:
        writer, inbox, source = Writer(site), Inbox(), quick(site.url, board=board)
        writer.write(2)
        position = {"since": 0.0, "seen": [1, 2]}
        if kind == "feed":
            position = {
                "since": 0.0,
                "seen": [digest("2"), digest("1")],
                "conditions": {"If-None-Match": "2"},
            }
        inbox.cursors[source.name] = first_release_cursor(kind, position, writer.at)
        for _ in range(2):
            writer.write(1)
            await inbox.catch_up(source)
    later = f"{site.url.removeprefix('http://')}/4" if board else "4"
    assert [post.id for post in inbox.posts] == ["3", later]


async def test_forums_that_already_shared_a_board_lose_nothing_after_the_upgrade():
    async with FakeDiscourse() as one, FakeDiscourse() as other:
        inbox, sources = Inbox(), [quick(site.url, board="ours") for site in (one, other)]
        for site, source in zip((one, other), sources, strict=True):
            Writer(site).write(2)
            inbox.cursors[source.name] = first_release_cursor(
                "discourse", {"since": 0, "seen": [1]}, time.time()
            )
        async with inbox.running(*sources):
            await until(lambda: len(inbox.posts) == 2)
    assert len(counted(inbox)) == 2


async def test_a_forum_that_fell_silent_under_the_first_release_is_heard_again():
    async with FakeDiscourse() as forum:
        inbox, source = Inbox(), quick(forum.url)
        forum.write(at=time.time() - 9000)
        forum.write("after the restore")
        position = {"since": 0, "seen": [1, 2, 3]}
        inbox.cursors[source.name] = first_release_cursor("discourse", position, time.time() - 5000)
        await inbox.catch_up(source)
    assert [(post.id, post.text) for post in inbox.posts] == [("2~1", "<p>after the restore</p>")]


async def test_a_category_that_was_read_by_its_feed_gains_the_replies_and_repeats_no_topic():
    async with FakeDiscourse() as forum:
        inbox, address = Inbox(), f"{forum.url}/c/general/1"
        forum.write("old", at=time.time() - 900)
        forum.write("its reply", topic_id=1, at=time.time() - 800)
        forum.write("last", at=time.time() - 700)
        await inbox.catch_up(quick(address, kind="feed"))
        forum.write("new")
        await inbox.catch_up(quick(address))
    assert [post.text[3:-4] for post in inbox.posts] == ["old", "last", "its reply", "new"]
    assert len({post.board for post in inbox.posts}) == 1
