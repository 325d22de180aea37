import logging
import random
import re
import threading

import msgspec
import pytest
from aiohttp import web

from agents.notifier.rules import brief
from detection.errors import BurstwatchError
from detection.messages import Step
from streams.sinks import wording
from streams.sinks.notification import Alert
from streams.sinks.services import open_sink
from streams.sinks.sink import DeliveryError
from tests.agents.notifier.events import event
from tests.forums import FakeWebhook

TRICKS = [
    *("@everyone", "<!channel>", "<@U1>", "&#64;here", "[x](https://a.example)", "<b>", "**", "_a_", "`"),
    *("\x1b[2J", "\r\nBcc: a", "\u202e", "\u2028", "\\", " ", "plain"),
]


@pytest.fixture
async def hook():
    async with FakeWebhook() as hook:
        yield hook


def test_a_strangers_words_stay_words():
    rng = random.Random(0)
    for _ in range(200):
        words = "".join(rng.choices(TRICKS, k=4))
        source = event(board=words, headline=words, terms=[words])
        source.evidence[0].url = rng.choice(["javascript:", "https://forum.example.org/"]) + words
        source.why = words
        topic = brief(source, None)
        alert = Alert(id="t1", number=2, state="acknowledged", boards=[words])
        step = Step(number=2, kind="acknowledged", cause="person", at=source.at, by=words, note=words)
        for sent in (
            wording.emergency(topic),
            wording.follow_up(topic, [topic]),
            wording.digest_of([topic], 0, 0),
            wording.step_of(alert, "acknowledged", step, [topic]),
        ):
            assert sent.title.isprintable()
            lines = [line for line in sent.text.split("\n") if line not in topic.links]
            assert not re.search(r"[@<>\[\]*`\\]|\b_|&#|://", sent.title + "".join(lines))
            assert all(map(str.isprintable, lines))
        assert all(re.fullmatch(r"https://forum\.example\.org/[\w%#&:/.-]*", link) for link in topic.links)


def test_ordinary_words_are_left_alone():
    words = "R&D: max_size (v2.1) isn't 100% — 地震!"
    assert wording.inert(words) == words


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("slack://T1/B2/C3", "Slack"),
        ("https://hooks.slack.com/services/T1/B2/C3", "Slack"),
        ("https://ptb.discord.com/api/webhooks/123/secret", "Discord"),
        ("https://canary.discordapp.com/api/v10/webhooks/123/secret?thread_id=4", "Discord"),
        (f"https://chat.example.org/hooks/{'a1' * 13}", "Mattermost at chat.example.org"),
        ("http://user:secret@example.org:9093/prefix/api/v2/alerts", "Alertmanager at example.org"),
        ("mailto://user:secret@example.org", "E-Mail"),
        ("https://example.org/notify/secret", "the webhook at example.org"),
        ("https://example.org/hooks/secret", "the webhook at example.org"),
        ("http://user:secret@127.0.0.1:8000/?token=secret", "the webhook at 127.0.0.1"),
    ],
)
def test_an_address_names_its_service(url, name):
    assert open_sink(url).name == name


@pytest.mark.parametrize("url", ["slak://secret", "slack://secret", "secret", "https://", "http://a:secret"])
def test_a_wrong_address_is_refused_without_being_shown(url, capfd):
    with pytest.raises(BurstwatchError, match="cannot notify") as caught:
        open_sink(url)
    assert "secret" not in f"{caught.value} {capfd.readouterr()}"


async def test_a_webhook_gets_the_notification_as_json(hook):
    page = wording.emergency(brief(event(), None))
    await open_sink(hook.url).send(page)
    assert hook.received == [msgspec.json.decode(msgspec.json.encode(page))]
    assert hook.requests[0].content_type == "application/json"
    assert "user17" not in str(hook.received)


@pytest.mark.parametrize(("status", "complaint"), [(302, "final address"), (304, "HTTP 304")])
async def test_a_redirect_or_a_caches_answer_is_no_delivery(hook, status, complaint):
    hook.faults.append(web.Response(status=status, headers={"Location": "/login"}))
    with pytest.raises(DeliveryError, match=complaint):
        await open_sink(hook.url).send(wording.trial(0))
    assert len(hook.requests) == 1


async def test_apprise_gets_the_words_and_the_urgency(hook):
    page = wording.emergency(brief(event(), None))
    await open_sink(hook.url.replace("http", "json")).send(page)
    [sent] = hook.received
    assert (sent["title"], sent["message"].splitlines(), sent["type"]) == (
        page.title,
        page.text.splitlines(),
        "failure",
    )


@pytest.mark.parametrize("scheme", ["http", "json", "mmost"])
async def test_a_failure_names_its_cause_and_no_secret(hook, closed_address, scheme, capfd, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler()])
    sink = open_sink(hook.url.replace("http", scheme) + "/hunter2")
    hook.faults.append(401)
    with pytest.raises(DeliveryError, match="HTTP 401") as refused:
        await sink.send(wording.trial(0))
    sink = open_sink(f"{scheme}://{closed_address}/hunter2")
    with pytest.raises(DeliveryError, match="connect") as unreachable:
        await sink.send(wording.trial(0))
    assert "hunter2" not in f"{refused.value} {unreachable.value} {capfd.readouterr()}"


@pytest.mark.parametrize("scheme", ["http", "json"])
async def test_a_reply_that_drips_fails_in_time_and_holds_up_neither_the_exit_nor_the_next(
    hook, scheme, monkeypatch
):
    for module in "plugins", "sink":
        monkeypatch.setattr(f"streams.sinks.{module}.SEND_SECONDS", 1)
    sink, before = open_sink(hook.url.replace("http", scheme)), set(threading.enumerate())
    hook.faults.append("drip")
    with pytest.raises(DeliveryError, match="no whole answer within 1 second"):
        await sink.send(wording.trial(0))
    # aiohttp leaves an idle thread in asyncio's pool.
    assert scheme == "http" or all(thread.daemon for thread in set(threading.enumerate()) - before)
    await sink.send(wording.trial(0))
    assert len(hook.received) == 1


async def test_replies_that_drip_take_only_so_many_threads(hook, monkeypatch):
    monkeypatch.setattr("streams.sinks.plugins.SEND_SECONDS", 0.2)
    monkeypatch.setattr("streams.sinks.plugins.MAX_THREADS", 1)
    sink = open_sink(hook.url.replace("http", "json"))
    hook.faults.append("drip")
    for complaint in "no whole answer", "still answering":
        with pytest.raises(DeliveryError, match=complaint):
            await sink.send(wording.trial(0))
