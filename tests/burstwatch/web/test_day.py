"""A community manager's day in headless Chromium, with one outage on two boards."""

import asyncio
import re
import time

import pytest
import pytest_asyncio
from msgspec.structs import replace
from playwright.async_api import expect

from burstwatch.web import cache, routes
from detection.records import DAY, Post
from state.health import BoardHealth, SourceReport, board_changes, source_changes, take_over
from tests.boards import MINUTE, by_time, usual
from tests.burstwatch.web.test_browser import ATTACK
from tests.incidents import OUTAGE
from tests.pages import running_site

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

# Finds the words that are drawn on two lines.
BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  const range = new Range(), broken = [];
  while (walker.nextNode()) for (const word of walker.currentNode.data.matchAll(/\\w{2,20}/g)) {
    range.setStart(walker.currentNode, word.index);
    range.setEnd(walker.currentNode, word.index + word[0].length);
    if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word[0]);
  }
  return document.documentElement.scrollWidth > innerWidth ? ["overflow"] : broken;
}"""


@pytest.fixture(scope="module", autouse=True)
def uncached():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(routes, "LIVE_SECONDS", 0)
        patch.setattr(cache, "READING_SHARE", 1e9)
        yield


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def site(tmp_path_factory):
    """The board `past` had the outage a month ago."""
    async with running_site(tmp_path_factory.mktemp("day"), follow=("refund",)) as site:
        start = time.time() - 10 * MINUTE
        for board, at in ("a", start), ("b", start), ("past", start - 30 * DAY):
            posts = [
                *usual(at - 15 * DAY, at),
                *(replace(its, created_at=at + its.created_at) for its in OUTAGE),
            ]
            await site.send(by_time(replace(post, board=board) for post in posts))
        await site.send([Post("now", "past", start, "Hello")])
        await site.send(
            [Post("f", "a", time.time(), "Refund?", ATTACK, "f", "eve", "javascript:window.ran=1")]
        )
        yield site


@pytest_asyncio.fixture(loop_scope="module")
async def tab(tab):
    """It asks the server eight times as often."""
    await tab.add_init_script("const wait = setTimeout; window.setTimeout = (run, ms) => wait(run, ms / 8)")
    return tab


async def decide(tab, action, note=""):
    await tab.locator("main").get_by_role("button", name=action).click()
    await tab.get_by_label("Note").fill(note)
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_role("dialog")).to_be_hidden()


async def test_the_home_is_the_summary_with_one_incident_for_both_boards(site, tab):
    await tab.goto(site.url)
    await expect(tab.locator("h1")).to_have_text("An emergency needs an answer")
    await expect(tab).to_have_title("(1) burstwatch")
    await expect(tab.locator(".incident .facts b")).to_have_text([re.compile("^(a, b|b, a)$")])
    await expect(tab.locator(".board", has_text="Followed words")).to_contain_text("refund")
    await expect(tab.locator("main script, main img, a[href^=javascript]")).to_have_count(0)
    await tab.locator(".incident a").click()
    await expect(tab.get_by_role("img", name="Posts by hour")).to_be_visible()
    assert await tab.locator(".bars u").count() > 6


async def test_no_view_overflows_a_phone_or_breaks_a_word(site, tab):
    await tab.set_viewport_size({"width": 320, "height": 700})
    await tab.goto(site.url)
    for shown, step in [
        (".board", "#tabs :text('Incidents')"),
        (":text('Mutes')", "#tabs :text('History')"),
        (".timeline", ".card >> nth=0"),
        (".steps", "table a >> nth=0"),
        (":text('Why')", ".back"),
        (".steps", "button:text('Mute')"),
        ("dialog", ":text('Cancel')"),
    ]:
        await tab.wait_for_selector(shown)
        assert await tab.evaluate(BROKEN_WORDS) == [], shown
        await tab.click(step)


async def test_a_closed_incident_is_in_the_history_and_its_link_works(site, tab):
    await tab.goto(f"{site.url}/#view=history&board=past")
    await expect(tab.locator(".lane a.emergency")).to_have_count(1)
    await tab.locator(".lane a.emergency").click()
    await tab.reload()
    await expect(tab.locator("article > .facts")).to_contain_text("closed")
    await expect(tab.locator(".steps li").last).to_contain_text("Resolved")
    await expect(tab.locator("main button")).to_have_count(0)


async def test_the_focus_survives_back_and_updates(site, tab):
    await tab.goto(f"{site.url}/#view=history")
    card = tab.locator(".card", has=tab.locator("b:text-is('past')"))
    await card.press("Enter")
    await expect(tab.locator("main")).to_be_focused()
    await tab.go_back()
    await expect(card).to_be_focused()

    async def reverse(route):
        listing = await (await route.fetch()).json()
        await route.fulfill(json=listing | {"topics": listing["topics"][::-1]})

    await tab.route("**/api/history*", reverse)
    await expect(tab.locator(".card").first).to_contain_text("past")
    await expect(card).to_be_focused()
    await tab.unroute_all(behavior="ignoreErrors")


async def test_typing_survives_a_slow_reply(site, tab):
    released = asyncio.Event()

    async def hold(route):
        await released.wait()
        await route.continue_()

    await tab.goto(site.url)
    await tab.route("**/api/topics*", hold)
    await tab.get_by_role("link", name="Topics").click()
    await tab.get_by_label("Term").press_sequentially("web")
    released.set()
    await expect(tab.locator("main")).to_contain_text("No topic matches")
    await tab.keyboard.type("mail")
    await expect(tab.get_by_label("Term")).to_have_value("webmail")
    await expect(tab.locator(".card")).to_have_count(2)
    await tab.unroute_all(behavior="ignoreErrors")


async def test_every_view_and_the_title_tell_of_a_dead_source_until_it_is_removed(site, tab):
    store, now = site.pipeline.store, time.time() + 600
    dead = SourceReport(
        poller="one", reported_at=now, state="failing", boards=[], answered_at=None, error=ATTACK
    )
    await store.write(source_changes({"forum.example": dead}))
    for address in "", "view=incidents", "view=topics&board=past", "topic=any", "term=webmail&of=a":
        await tab.goto(f"{site.url}/#{address}")
        await expect(tab.locator("#notices")).to_contain_text(f"polling began. The last poll: {ATTACK}")
        await expect(tab).to_have_title("(1) Not answering · burstwatch")
    await take_over(store, "one", {}, now)
    await expect(tab.locator("#status")).to_have_text("Live")


@pytest.mark.parametrize(("state", "label"), [("silent", "Silent"), ("backlog", "Catching up")])
async def test_a_board_that_is_not_heard_is_never_called_quiet(site, tab, state, label):
    await tab.goto(f"{site.url}/#view=topics&board=past")
    await expect(tab.locator("main")).to_contain_text("No topic is bursting")
    await site.pipeline.store.write(
        board_changes({"past": BoardHealth(state=state, last_post_at=time.time())})
    )
    await expect(tab.locator("#status")).to_have_text(label)
    await expect(tab.locator("main")).to_contain_text("Nothing is known")
    await tab.get_by_role("link", name="Summary").click()
    await expect(tab.locator("h1")).to_have_text("Posts may be missing from this summary")
    await site.pipeline.store.write(board_changes({"past": BoardHealth()}))


async def test_the_page_owns_up_when_it_is_out_of_date(site, tab):
    await tab.goto(site.url)
    await expect(tab.locator("#status")).to_have_text("Live")
    await tab.context.set_offline(True)
    await expect(tab).to_have_title("(1) Server lost · burstwatch")
    await expect(tab.locator("main.outdated .incident")).to_be_visible()
    await tab.route("**/readyz", lambda route: route.fulfill(status=503))
    await tab.context.set_offline(False)
    await expect(tab.locator("#status")).to_have_text("Not reading posts")
    await tab.route("**/api/**", lambda route: route.fulfill(status=401, json={"error": "give the token"}))
    await expect(tab).to_have_title("(1) Token refused · burstwatch")
    await expect(tab.locator("#notices")).to_contain_text("give the token")
    await tab.unroute_all(behavior="ignoreErrors")


async def test_a_word_is_muted_for_a_time_and_the_mute_is_lifted(site, tab):
    await tab.goto(f"{site.url}/#view=incidents")
    await tab.get_by_role("button", name="Mute a word or board").click()
    await tab.get_by_role("textbox", name="Word").fill(" ")
    await tab.get_by_label("Note").fill("A drill")
    await tab.keyboard.press("Enter")
    await expect(tab.get_by_role("alert")).to_contain_text("Name what to mute")
    await tab.get_by_role("textbox", name="Word").fill("webmail")
    await tab.keyboard.press("Enter")
    await expect(tab.locator("[data-key=mutes]")).to_contain_text(
        re.compile("“webmail” on all boards.*A drill")
    )
    await expect(tab).to_have_title("burstwatch")
    await decide(tab, "Lift")
    await expect(tab).to_have_title("(1) burstwatch")


async def test_an_incident_is_answered_for_all_its_boards(site, tab):
    await tab.goto(site.url)
    await decide(tab, "Acknowledge", ATTACK)
    await expect(tab.locator("h1")).to_have_text("An incident goes on")
    await expect(tab.locator(".incident a")).to_be_focused()
    await tab.keyboard.press("Enter")
    await expect(tab.locator(".steps")).to_contain_text(ATTACK)
    for action, state in ("Resolve", "resolved"), ("Reopen", "open"), ("Dismiss", "dismissed"):
        await decide(tab, action)
        await expect(tab.locator(".incident .badge")).to_have_text(state)
    await expect(tab).to_have_title("burstwatch")
    await tab.locator(".incident a").click()
    await expect(tab.locator(".incident .badge")).to_have_text("dismissed")
