"""Runs docs/managing.md. A loopback Discourse with the demo's posts stands in for the reader's forum."""

import asyncio
import re
import shlex
import time
from pathlib import Path

from click.testing import CliRunner

from agents.notifier.digests import Digests
from agents.notifier.outbox import Outbox
from agents.notifier.sender import Sender
from burstwatch.cli import main
from burstwatch.demo.stories import forum as demo_forum
from burstwatch.runtime.servers import open_store
from burstwatch.settings import load_settings
from detection.records import DAY
from streams.sinks.webhook import Webhook
from tests.deployment import Process
from tests.forums import FakeDiscourse, FakeWebhook

PAGE = (Path(__file__).parent.parent / "docs" / "managing.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def run(line):
    command, _, target = line.partition(" > ")
    result = CliRunner().invoke(main, shlex.split(command)[1:])
    assert result.exit_code == 0, result.output
    if target:
        Path(target).write_bytes(result.stdout_bytes)
    return " ".join(result.output.split())


def test_from_an_export_to_a_summary_and_a_report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    _, day, week = map(run, "".join(blocks("sh")[:2]).splitlines())
    for line in blocks("text")[0].splitlines():
        assert " ".join(line.removesuffix("…").split()) in day
    assert "evacuate: Riverside lantern festival evacuated" in week
    assert "Followed words" in Path("week.html").read_text(encoding="utf-8")


def write_demo(forum):
    """Its outage began half an hour ago."""
    now, topics = time.time(), {}
    for post in demo_forum(now - 1800, now, posts_a_day=200):
        if post.board == "hosting" and post.created_at > now - 8 * DAY:
            where = {"title": post.title, "topic_id": topics.get(post.thread_id)}
            written = forum.write(post.text, author=post.author, at=post.created_at, **where)
            topics[post.thread_id] = written["topic_id"]


def write_settings(forum):
    Path("burstwatch.toml").write_text(blocks("toml")[0].replace("https://forum.example.org", forum.url))


async def next_digest(url):
    """What the state that `watch` left would give when it is due."""
    settings = load_settings()
    async with open_store(settings) as store:
        sender = Sender(Outbox(store, url), Webhook(url))
        digests = Digests(store, settings.notify, settings.timezone, settings.of, lambda _: 0, {url: sender})
        await digests.step(time.time() + 4 * DAY)
        entries = await sender.outbox.read()
    return next(entry.notification for entry in entries if entry.notification.kind == "digest")


async def test_from_a_source_to_a_word_an_answered_incident_and_a_digest(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check, watch, summary, listing, *answers = "".join(blocks("sh")[2:]).splitlines()

    async def heard(kind):
        async with asyncio.timeout(60):
            while not (sent := [one for one in hook.received if one["kind"] == kind]):
                assert watcher.is_alive, watcher.log
                await asyncio.sleep(0.1)
        return sent[0]

    async def shows(line, words):
        async with asyncio.timeout(60):
            while words not in await asyncio.to_thread(run, line):
                assert watcher.is_alive, watcher.log
                await asyncio.sleep(0.3)

    async with FakeDiscourse() as forum, FakeWebhook() as hook:
        write_demo(forum)
        monkeypatch.setenv("CHAT_URL", hook.url)
        write_settings(forum)
        await asyncio.to_thread(run, check)
        watcher = Process(tmp_path, shlex.split(watch)[1:])
        try:
            assert (await heard("mention"))["mentions"][0]["term"] == "outage"
            topic_id = (await heard("emergency"))["text"].split()[-1]
            await shows(listing, topic_id)
            await shows(summary, "Followed words")
            for answer, kind in zip(answers, ("acknowledged", "resolved"), strict=True):
                await asyncio.to_thread(run, answer.replace("ID", topic_id))
                assert shlex.split(answer)[-1] in (await heard(kind))["text"]
        finally:
            await asyncio.to_thread(watcher.stop)
        assert hook.received[0]["kind"] == "test" and re.search(r"mention +outage", watcher.log)
        assert "• resolved: " in (await next_digest(hook.url)).text
