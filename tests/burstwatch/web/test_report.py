"""The report in headless Chromium."""

import asyncio
import re

import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from playwright.async_api import expect

from burstwatch.analysis.findings import Findings
from burstwatch.analysis.tally import Tally
from burstwatch.cli import main
from burstwatch.demo.playing import PRESENT
from burstwatch.settings import Settings
from burstwatch.web.reading import describe
from burstwatch.web.report import write_report
from burstwatch.web.search import matches
from detection.messages import Community
from detection.output import Output
from detection.records import DAY, Post
from state.events import live_events
from streams.codec import encode_record
from tests.burstwatch.web.searches import SEARCHES
from tests.burstwatch.web.test_browser import ATTACK

pytestmark = pytest.mark.asyncio(loop_scope="module")
expect.set_options(timeout=30_000)


async def open_report(tab, events, folder):
    findings, tally = Findings(), Tally()
    findings.add(events)
    tally.took([Post("1", "town", PRESENT)], Output())
    write_report(folder / "report.html", findings, describe(["posts.jsonl"], tally, Settings(), {}))
    await tab.goto((folder / "report.html").as_uri())


async def test_a_report_keeps_every_field_as_text(site, tab, tmp_path):
    event = (await live_events(site.pipeline.store))[0]
    hostile = replace(
        event,
        board=ATTACK,
        headline=ATTACK,
        terms=[replace(event.terms[0], term=ATTACK)],
        evidence=[replace(event.evidence[0], excerpt=ATTACK, author=ATTACK, url=" JavaScript:window.ran=1")],
        community=Community([ATTACK], 0.5),
    )
    await open_report(tab, [hostile], tmp_path)
    await tab.locator(".card").click()
    await expect(tab.locator("h1")).to_have_text(ATTACK)
    assert (await tab.locator("main").inner_text()).count(ATTACK) == 6
    await expect(tab.locator("main script, main img, .entry a")).to_have_count(0)
    assert await tab.evaluate("window.ran") is None


async def test_a_report_works_from_its_one_file(site, tab, tmp_path):
    requests = []
    tab.on("request", lambda request: requests.append(request.url))
    events = await live_events(site.pipeline.store)
    await open_report(tab, events, tmp_path)
    await expect(tab.locator(".lane a")).to_have_count(len(events))
    await tab.get_by_label("Term").fill("SLEDGE")
    await expect(tab.locator(".card")).to_have_count(1)
    await tab.locator(".lane a").click()
    await expect(tab.locator("h1")).to_contain_text("Frostreach")
    assert [url for url in requests if not url.startswith("data:")] == [(tmp_path / "report.html").as_uri()]


async def test_a_report_without_topics_says_so(tab, tmp_path):
    await open_report(tab, [], tmp_path)
    await expect(tab.locator("main")).to_contain_text("Nothing burst")


async def test_a_report_says_what_it_read_and_what_it_could_not(tab, tmp_path):
    posts = [Post(str(n), "help" if n else ATTACK, PRESENT + n * DAY, "hello") for n in (0, 1, 2, 2)]
    undated = b'{"id": 9, "board": "help", "created_at": "soon", "text": "x"}'
    (tmp_path / "posts.jsonl").write_bytes(b"\n".join([*map(encode_record, posts), *[undated] * 7]))
    (tmp_path / "own.toml").write_text('token = "s3cret"\n[boards.help]\npaper.term_sum = 50')
    report = tmp_path / "report.html"
    flags = "--report", report, "--config", tmp_path / "own.toml", "--sensitivity", 2
    arguments = map(str, ["replay", tmp_path / "posts.jsonl", *flags])
    await asyncio.to_thread(CliRunner().invoke, main, arguments, catch_exceptions=False)

    await tab.goto(report.as_uri())

    await expect(tab.locator(".notice")).to_contain_text("7 of 11 records could not be used")
    await expect(tab.locator(".notice")).to_contain_text("7 bad_date, such as: cannot read the date 'soon'")
    await expect(tab.locator(".reading dd span")).to_have_text(
        [
            *("4 posts", re.compile("14 Mar 2025.*to 16 Mar 2025"), re.compile("^1 duplicate")),
            *("help 3", f"{ATTACK} 1"),
            *("method = live", "timezone = UTC", "sensitivity = 2.0", "help: paper.term_sum = 50.0"),
        ]
    )
    await expect(tab.locator("main")).to_contain_text("Only 4 posts could be searched")
    assert "s3cret" not in report.read_text() and str(tmp_path) not in report.read_text()


async def test_a_report_says_its_order_and_takes_another(site, tab, tmp_path):
    event = replace((await live_events(site.pipeline.store))[0], type="general")
    events = [
        replace(
            event,
            topic_id=name,
            headline=name,
            post_count=posts,
            series=replace(event.series, values=[power]),
        )
        for name, posts, power in [("a", 2, 1.0), ("b", 1, 9.0), ("c", 3, 5.0)]
    ]
    await open_report(tab, [replace(events[0], type="emergency"), *events[1:]], tmp_path)
    for order, said, headlines in [
        ("Emergencies first", "emergencies first", "abc"),
        ("Most posts", "number of posts", "cab"),
        ("Highest peak", "sorted by the outbreak power", "bca"),
    ]:
        await tab.get_by_label("Order").select_option(label=order)
        await tab.reload()
        await expect(tab.locator(".card h3")).to_have_text(list(headlines))
        await expect(tab.locator(".order")).to_contain_text(said)


async def test_a_report_prints_its_charts_and_names_posts_without_links(site, tab, tmp_path):
    event = (await live_events(site.pipeline.store))[0]
    evidence = [replace(event.evidence[0], url=None, post_id="p-17")]
    await open_report(tab, [replace(event, evidence=evidence)], tmp_path)
    await tab.emulate_media(media="print", color_scheme="dark")
    await expect(tab.locator("#filters")).to_be_hidden()
    await tab.locator(".card").click()
    await expect(tab.locator(".entry")).to_contain_text("post p-17")
    await expect(tab.locator(".bars i").last).to_have_css("print-color-adjust", "exact")
    await expect(tab.locator("h1")).to_have_css("color", "rgb(30, 33, 38)")


async def test_a_report_searches_as_the_live_page_does(site, tab, tmp_path):
    event = (await live_events(site.pipeline.store))[0]
    texts = sorted({text for text, _, _ in SEARCHES})
    await open_report(
        tab, [replace(event, topic_id=text, headline=text, terms=[]) for text in texts], tmp_path
    )
    for _, query, _ in SEARCHES:
        found = await tab.evaluate("(q) => file.topics({ q }).topics.map((card) => card.headline)", query)
        assert found == [text for text in texts if matches(text, query)], query
