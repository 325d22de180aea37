"""The live page in headless Chromium."""

import html
import re

import pytest
from msgspec.structs import replace
from playwright.async_api import expect

from burstwatch.demo.chatter import Board, chatter
from burstwatch.demo.playing import PRESENT
from burstwatch.demo.stories import forum, stories
from burstwatch.settings import Settings
from burstwatch.web.routes import Page
from detection.records import DAY, HOUR
from state.events import live_events
from tests.pages import serving

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)

ATTACK = "</script><script>window.ran = 1</script><img src=x onerror='window.ran = 1'><!--$script"


async def test_a_new_emergency_appears_on_top_without_a_reload(site, tab):
    await tab.goto(f"{site.url}/#view=topics")
    await expect(tab.locator(".card").first).to_contain_text("Riverside")
    await tab.evaluate("window.unreloaded = true; document.querySelector('#types a').focus()")

    await site.send(post for post in forum(PRESENT, PRESENT + HOUR) if post.created_at >= PRESENT)

    await expect(tab.locator(".card.emergency").first).to_contain_text("502")
    await expect(tab).to_have_title(re.compile(r"^\(\d\) burstwatch$"))
    assert await tab.evaluate("window.unreloaded && document.activeElement.matches('#types a')")


async def test_filters_narrow_the_list_and_survive_a_reload(site, tab):
    await tab.goto(f"{site.url}/#view=topics")
    await tab.get_by_label("Board").select_option("town")
    await expect(tab.locator(".card h3")).to_have_text([re.compile("Riverside"), re.compile("[Aa]urora")])
    await tab.locator("#types .general").click()
    await tab.reload()
    await expect(tab.locator(".card h3")).to_have_text([re.compile("[Aa]urora")])
    await expect(tab.get_by_label("Board")).to_have_value("town")
    await tab.get_by_label("Term").fill("sledge")
    await expect(tab.locator("main")).to_contain_text("No topic matches")


async def test_a_topic_shows_its_labels_terms_and_evidence(site, tab):
    await tab.goto(f"{site.url}/#view=topics")
    await tab.locator(".card", has_text="Frostreach").click()
    await expect(tab.locator(".changes .badge")).to_have_text(["general", "popular"])
    await expect(tab.locator(".bars .relabelled.popular")).to_have_count(1)
    await expect(tab.locator("table")).to_contain_text("glacier")
    link = tab.get_by_role("link", name="Open post").first
    await expect(link).to_have_attribute("href", re.compile("^https://forum.example/games/"))
    await tab.go_back()
    await expect(tab.locator(".card", has_text="Riverside")).to_be_visible()


async def test_a_term_is_looked_up_on_a_board(site, tab):
    await tab.goto(f"{site.url}/#view=topics")
    await tab.get_by_label("Term").fill("aurora unheardof")
    await tab.keyboard.press("Enter")
    await tab.get_by_role("link", name="town", exact=True).click()
    await expect(tab.get_by_role("img", name="Weighted uses by day")).to_have_count(2)
    await expect(tab.locator("h1")).to_have_text(["aurora", "unheardof"])


async def test_a_topic_that_is_gone_says_so(site, tab):
    await tab.goto(f"{site.url}/#topic=gone")
    await expect(tab.locator("main")).to_contain_text("No topic has this id")


async def test_the_token_serves_as_a_password(site, tab):
    async with serving(Page(site.pipeline.store, Settings(token="s3cret")).routes()) as url:
        await tab.goto(url.replace("://", "://anyone:s3cret@"))
        await tab.get_by_label("Term").fill("marble")
        await expect(tab.locator(".card")).to_have_count(1)


async def test_markup_and_script_links_in_posts_stay_text(site, tab):
    posts = sorted(stories(PRESENT)["outage"], key=lambda post: post.created_at)
    await site.send(
        chatter(PRESENT - 10 * DAY, PRESENT, posts_a_day=200, boards=[Board(ATTACK, 1, "server")])
    )
    markup = html.escape(" <script>window.ran = 1</script>")
    hostile = {"board": ATTACK, "url": "javascript:window.ran = 1"}
    await site.send(
        replace(post, **hostile, author=post.author + ATTACK, title=post.title and post.title + markup)
        for post in posts
    )
    await tab.goto(f"{site.url}/#view=topics")
    await tab.get_by_label("Board").select_option(ATTACK)
    await expect(tab.locator(".card .facts b")).to_have_text([ATTACK])
    await tab.locator(".card").click()
    await expect(tab.locator(".entry").first).to_contain_text(ATTACK)
    await expect(tab.locator("main script, main img, a[href^=javascript]")).to_have_count(0)
    assert await tab.evaluate("window.ran") is None


async def test_every_term_of_a_topic_finds_it(site, tab):
    for event in await live_events(site.pipeline.store):
        for term in event.terms:
            reply = await tab.request.get(f"{site.url}/api/topics", params={"q": term.term})
            assert event.topic_id in [card["topic_id"] for card in (await reply.json())["topics"]]
