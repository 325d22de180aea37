"""Each service's requests against its documented limits and required fields, on a stand-in."""

import html
import json
import random
import re
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from apprise.plugins import discord, jira, opsgenie, pagerduty, pushover, slack, telegram
from apprise.url import URLBase
from msgspec.structs import replace

from agents.notifier.rules import brief
from streams.sinks import wording
from streams.sinks.lengths import MAX_PARTS, length, split
from streams.sinks.services import open_sink
from tests.agents.notifier.events import Life, event
from tests.agents.notifier.test_paged_incident import heard
from tests.agents.notifier.test_rules import rules
from tests.forums import FakeSite

LONG = "Ünïcode 🔥 outage " * 30


class Service(FakeSite):
    def __init__(self):
        super().__init__()
        self.received = []

    def answer(self, request):
        if request.content_type == "application/json":
            self.received.append(json.loads(self.last_body))
        else:
            self.received.append(dict(parse_qsl(self.last_body.decode())))
        return web.Response(text="ok" if "/slack" in request.path else '{"ok": true, "status": 1}')


@pytest.fixture
async def service(monkeypatch):
    """Every service's address leads to it."""
    async with Service() as service:
        monkeypatch.setattr(URLBase, "throttle", lambda *_args, **_options: None)
        monkeypatch.setattr(discord.NotifyDiscord, "notify_url", f"{service.url}/discord")
        monkeypatch.setattr(slack.NotifySlack, "webhook_url", f"{service.url}/slack")
        monkeypatch.setattr(telegram.NotifyTelegram, "notify_url", f"{service.url}/bot")
        monkeypatch.setattr(pushover.NotifyPushover, "notify_url", f"{service.url}/pushover")
        monkeypatch.setitem(pagerduty.PAGERDUTY_API_LOOKUP, "us", f"{service.url}/v2/enqueue")
        for addresses in opsgenie.OPSGENIE_API_LOOKUP, jira.JIRA_API_LOOKUP:
            monkeypatch.setitem(addresses, "us", f"{service.url}/v2/alerts")
        yield service


async def send(address, *notifications):
    sink = open_sink(address)
    for notification in notifications:
        for part in sink.parts(notification):
            await sink.send(part)


def digest(count, headline="A headline of the usual length, about a release that broke an import"):
    topics = [
        brief(event(f"t{n}", "general", headline=headline), "https://watch.example.org") for n in range(count)
    ]
    return wording.digest_of(topics, 0, 0)


def life(*signals):
    outage = Life(headline=LONG, board=LONG)
    return heard(rules(), outage.last, *(outage.then(signal, note=LONG) for signal in signals))


def largest():
    return [*life("acknowledge", "quiet"), digest(20, LONG), wording.trial(0)]


async def test_discord_gets_every_topic_of_a_digest_within_2000_characters(service):
    address = "https://canary.discord.com/api/webhooks/123/secret"
    await send(address, digest(20))
    assert sum(sent["content"].count("#topic=") for sent in service.received) == 20
    await send(address, *largest())
    assert all(0 < length(sent["content"]) <= 2000 for sent in service.received)


async def test_telegram_counts_4096_characters_after_its_markup(service):
    await send("tgram://123456789:abcdefg_hijklmnop/12345", *largest())
    texts = [html.unescape(re.sub("<[^>]*>", "", sent["text"])) for sent in service.received]
    assert len(texts) > len(largest())
    assert all(0 < length(text) <= 4096 for text in texts)


async def test_pushover_takes_1024_characters_under_a_title_of_250(service):
    await send(f"pover://{'u' * 30}@{'a' * 30}", *largest())
    assert len(service.received) > len(largest())
    assert all(
        0 < length(sent["message"]) <= 1024 and length(sent["title"]) <= 250 for sent in service.received
    )


@pytest.mark.parametrize("options", ["", "?blocks=yes"])
async def test_slacks_push_has_a_preview(service, options):
    await send(f"https://hooks.slack.com/services/T1/B2/C3{options}", wording.emergency(brief(event(), None)))
    [sent] = service.received
    assert sent["attachments"][0]["fallback"] == "Emergency on b: Login is down"


async def test_mattermost_gets_the_board_and_the_headline_in_its_text(service):
    await send(f"{service.url}/hooks/{'a1' * 13}", wording.emergency(brief(event(), None)), digest(200, LONG))
    page, long = service.received
    assert page["text"].startswith("Emergency on b: Login is down\n5 posts")
    assert length(long["text"]) <= 16_383


async def test_pagerduty_has_one_alert_that_opens_is_updated_and_resolves(service):
    await send(
        "pagerduty://routing@key", *life("grown", "acknowledge", "quiet"), digest(20, LONG), wording.trial(0)
    )
    events = service.received
    actions = "trigger", "trigger", "acknowledge", "resolve"
    assert [(sent["event_action"], sent["dedup_key"]) for sent in events[:4]] == [
        (a, "burstwatch-t1") for a in actions
    ]
    assert {sent["routing_key"] for sent in events} == {"routing"}
    assert len({sent["dedup_key"] for sent in events}) == 3
    payloads = [sent["payload"] for sent in events if sent["event_action"] == "trigger"]
    assert [payload["severity"] for payload in payloads] == ["critical", "critical", "info", "info"]
    assert all(payload["source"] and 0 < length(payload["summary"]) <= 1024 for payload in payloads)


@pytest.mark.parametrize("scheme", ["opsgenie", "jira"])
async def test_opsgenie_and_jira_have_one_alert_of_the_first_priority(service, scheme):
    await send(f"{scheme}://key/#support?tags=forum", *life("grown", "acknowledge", "dismiss"))
    assert [request.path_qs for request in service.requests] == [
        "/v2/alerts",
        *(f"/v2/alerts/burstwatch-t1/{a}?identifierType=alias" for a in ("notes", "acknowledge", "close")),
    ]
    assert {request.headers["Authorization"] for request in service.requests} == {"GenieKey key"}
    alert, *later = service.received
    assert (alert["alias"], alert["priority"], alert["tags"]) == ("burstwatch-t1", "P1", ["forum"])
    assert alert["responders"] == [{"type": "team", "name": "support"}]
    assert 0 < length(alert["message"]) <= 130
    assert all(sent["note"] for sent in later)


@pytest.mark.parametrize(
    ("address", "priority"), [("opsgenie://key", "P5"), ("jira://key?priority=p2", "P2")]
)
async def test_opsgenie_and_jira_really_get_tests_and_digests(service, address, priority):
    await send(address, wording.trial(0), digest(200, LONG))
    assert [sent["priority"] for sent in service.received] == [priority] * 2
    assert all(0 < length(sent["description"]) <= 15_000 for sent in service.received)


async def test_another_pager_resolves_its_alert_by_the_same_key(service):
    await send(
        f"{service.url.replace('http', 'goalert')}/0b7a6f3e-5f0c-4c52-9d55-2f6f6c1b7e11", *life("quiet")
    )
    assert [(sent["dedup"], sent.get("action")) for sent in service.received] == [
        ("burstwatch-t1", None),
        ("burstwatch-t1", "close"),
    ]


@pytest.mark.parametrize("seed", range(30))
def test_any_message_fits_any_limit_and_what_is_left_out_is_counted(seed):
    rng = random.Random(seed)
    lines = [LONG[: rng.randrange(1, 200)].strip() for _ in range(rng.randrange(1, 80))]
    text = "".join(line + rng.choice(["\n", "\n\n"]) for line in lines).strip()
    most, most_of_title = rng.choice([70, 160, 1000, 2000, 4096]), rng.choice([0, 50, 250])
    parts = split(
        replace(wording.trial(0), title=LONG[: rng.randrange(1, 400)], text=text), most, most_of_title
    )
    assert 1 <= len(parts) <= MAX_PARTS
    for part in parts:
        assert part.text
        assert length(f"{part.title}\r\n{part.text}") <= most
        assert length(part.title) <= (most_of_title or most)
    if most >= 1000:
        *shown, last = [line for part in parts for line in part.text.split("\n") if line]
        left = re.fullmatch(r"… and (\d+) more lines?\.", last)
        assert shown == lines[: -int(left[1]) if left else -1]
