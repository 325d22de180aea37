import pytest

from streams.sources.runner import check_source
from tests.forums import FakeDiscourse
from tests.streams.sources.polling import Inbox, quick, until

KEY = {"api_key": FakeDiscourse.KEY}
POSTS_ONLY, WITH_CATEGORIES = {"posts:list"}, {"posts:list", "categories:show"}


@pytest.fixture(params=[False, True], ids=["listed", "lazy"])
async def forum(request):
    async with FakeDiscourse() as forum:
        forum.is_lazy = request.param
        yield forum


async def boards_of(forum, path="", inbox=None, **settings):
    """Writes a post in each category. Returns the board of each one that is read."""
    inbox = inbox or Inbox()
    inbox.posts.clear()
    for category in forum.categories:
        forum.write(str(category["id"]), category_id=category["id"])
    await inbox.catch_up(quick(forum.url + path, board="f", **settings))
    return {int(post.text[3:-4]): post.board for post in inbox.posts}


@pytest.mark.parametrize(
    ("scopes", "settings", "boards"),
    [
        (None, {}, ["f", "f"]),
        (None, {"board_per_category": True}, ["f/general", "f/support"]),
        (None, KEY, ["f", "f"]),
        (POSTS_ONLY, KEY, ["f", "f"]),
        (None, {**KEY, "private_categories": ("staff room",)}, ["f", "f", "f/staff"]),
        (WITH_CATEGORIES, {**KEY, "private_categories": ("staff",)}, ["f", "f", "f/staff"]),
    ],
)
async def test_private_posts_are_read_only_if_named(forum, scopes, settings, boards):
    forum.scopes = scopes
    forum.write("a whisper", post_type=4)
    forum.write("flagged", hidden=True)
    assert list((await boards_of(forum, **settings)).values()) == boards


async def test_a_category_that_the_forum_does_not_describe_is_skipped_aloud(forum):
    forum.write(category_id=99)
    health = await check_source(quick(forum.url, **KEY))
    assert (health.posts, health.skipped) == (0, 1)


async def test_a_category_that_turns_private_is_read_no_more(forum):
    inbox = Inbox()
    forum.write()
    async with inbox.running(quick(forum.url, **KEY)):
        await until(lambda: inbox.posts)
        forum.categories[0]["read_restricted"] = True
        forum.write()
        forum.write(category_id=forum.SUPPORT)
        await until(lambda: len(inbox.posts) > 1)
    assert inbox.ids == [1, 3]


@pytest.mark.parametrize(
    ("site", "settings"), [({"needs_login": True}, {}), ({}, {"private_categories": ("staff",)})]
)
async def test_a_key_that_cannot_tell_private_from_public_names_the_scope(forum, site, settings):
    vars(forum).update(site, scopes=POSTS_ONLY)
    forum.write()
    source = quick(forum.url, **KEY, **settings)
    assert "`categories: show`" in (await check_source(source)).error
    forum.scopes = WITH_CATEGORIES
    assert (await check_source(source)).posts == 1


async def test_a_misspelt_category_is_named(forum):
    health = await check_source(quick(forum.url, **KEY, private_categories=("stuff",)))
    assert "no category 'stuff'" in (health.warnings[0] if forum.is_lazy else health.error)


@pytest.mark.parametrize("scopes", [None, WITH_CATEGORIES])
async def test_many_categories_are_each_asked_for_once_however_often_it_is_throttled(forum, scopes):
    forum.scopes = scopes
    for number in range(80):
        forum.add_category(f"c{number}")
    forum.faults += [None, None, None, 429] * 3
    assert len(await boards_of(forum, **KEY, board_per_category=True)) == 82
    assert len(forum.requests) < (20 if scopes else 12)


@pytest.mark.parametrize(
    ("path", "read"),
    [
        ("/c/support/2", [2, 4, 5]),
        ("/c/support/2/l/latest", [2, 4, 5]),
        ("/c/support/2.rss", [2, 4, 5]),
        ("/c/support", [2, 4, 5]),
        ("/c/support/2/none", [2]),
        ("/c/support/billing/4", [4, 5]),
        ("/c/support/billing/", [4, 5]),
        ("/c/2", [2, 4, 5]),
        ("/c/general/billing", [6]),
        ("/latest.rss", [1, 2, 4, 5, 6]),
    ],
)
async def test_a_category_is_read_with_its_subcategories_and_replies(forum, path, read):
    forum.add_category("cards", parent=forum.add_category("billing", parent=forum.SUPPORT))
    forum.add_category("billing", parent=forum.GENERAL)
    inbox = Inbox()
    assert await boards_of(forum, path, inbox) == dict.fromkeys(read, "f")
    forum.write("a reply", topic_id=read[0], category_id=read[0])
    await inbox.catch_up(quick(forum.url + path, board="f"))
    assert inbox.posts[-1].text == "<p>a reply</p>"


@pytest.mark.parametrize(
    ("path", "settings", "remedy"),
    [
        ("/c/none/77", {}, "no such category"),
        ("/c/staff/3", {}, "`api_key_env`"),
        ("/c/staff/3", KEY, "add 'staff'"),
    ],
)
async def test_a_category_that_cannot_be_read_is_named(forum, path, settings, remedy):
    assert remedy in (await check_source(quick(forum.url + path, **settings))).error


async def test_categories_of_the_same_slug_have_boards_of_their_own(forum):
    private = forum.add_category("general", parent=forum.STAFF, read_restricted=True)
    public = forum.add_category("staff", parent=forum.SUPPORT)
    settings = {**KEY, "board_per_category": True, "private_categories": ("staff", "staff/general")}
    inbox = Inbox()
    boards = await boards_of(forum, inbox=inbox, **settings)
    assert boards == {
        1: "f/general",
        2: "f/support",
        3: "f/staff",
        private: "f/staff/general",
        public: "f/support/staff",
    }


async def test_a_board_keeps_its_name_when_another_category_takes_its_slug(forum):
    public = forum.add_category("ideas", parent=forum.SUPPORT)
    inbox, settings = Inbox(), {**KEY, "board_per_category": True, "private_categories": ("ideas",)}
    assert (await boards_of(forum, inbox=inbox, **settings))[public] == "f/ideas"
    private = forum.add_category("ideas", read_restricted=True)
    boards = await boards_of(forum, inbox=inbox, **settings)
    assert (boards[public], boards[private]) == ("f/ideas", f"f/ideas/{private}")
