"""The processor and the sender, on a store and a webhook."""

import asyncio
import time
from contextlib import aclosing

import pytest
from aiohttp import web
from prometheus_client import REGISTRY

from agents.notifier.digests import Digests
from agents.notifier.outbox import Outbox
from agents.notifier.processor import NotifierProcessor
from agents.notifier.sender import CLAIM_SECONDS, Sender
from agents.notifier.settings import NotifySettings
from detection.records import DAY, HOUR
from detection.settings import BoardSettings
from state.live_from import write_live_from
from state.store import StoreUnavailable
from streams.broker import PolledBatch
from streams.sinks.lengths import split
from streams.sinks.pagers import Alertmanager
from streams.sinks.webhook import Webhook
from tests.agents.notifier.events import Life, event
from tests.agents.shaky import ShakyStore
from tests.forums import FakeWebhook
from tests.streams.sources.polling import until


class Notifier:
    """One process's."""

    def __init__(self, store, hook, kind=Webhook):
        self.sender = Sender(Outbox(store, hook.url), kind(hook.url))
        settings, senders = NotifySettings(to=(hook.url,)), {hook.url: self.sender}
        self.processor = NotifierProcessor(store, settings, senders)
        self.digests = Digests(store, settings, "UTC", lambda _: BoardSettings(), lambda _: 0, senders)

    async def take(self, *events):
        arrivals = [time.time()] * len(events)
        await self.processor.process(PolledBatch("events", 0, len(events), list(events), arrivals=arrivals))

    async def deliver(self, later=0):
        while not await self.sender.step(time.time() + later):
            pass


@pytest.fixture
async def store():
    async with aclosing(ShakyStore()) as store:
        yield store


@pytest.fixture
async def hook():
    async with FakeWebhook() as hook:
        yield hook


@pytest.fixture
def outage():
    return event(at=time.time())


def keys(hook):
    return [request.headers["Idempotency-Key"] for request in hook.requests]


async def test_a_restart_or_a_replayed_offset_sends_nothing_again(store, hook, outage):
    for _ in range(2):
        notifier = Notifier(store, hook)
        await notifier.take(outage, outage)
        await notifier.deliver()
    assert [sent["id"] for sent in hook.received] == keys(hook)
    assert [sent["topics"][0]["headline"] for sent in hook.received] == ["Login is down"]


async def test_what_was_decided_before_a_kill_is_sent_after_it(store, hook, outage):
    await Notifier(store, hook).digests.step(time.time())
    await Notifier(store, hook).take(outage, event("t2", "general", at=time.time()))
    notifier = Notifier(store, hook)
    await notifier.deliver()
    await notifier.digests.step(time.time() + DAY)
    await notifier.deliver(DAY)
    assert [sent["kind"] for sent in hook.received] == ["emergency", "digest"]


async def test_two_notifiers_that_both_think_they_are_active_send_once(store, hook, outage):
    both = Notifier(store, hook), Notifier(store, hook)
    await asyncio.gather(*(notifier.take(outage) for notifier in both))
    await asyncio.gather(*(notifier.deliver() for notifier in both), return_exceptions=True)
    assert len(hook.requests) == 1


async def test_a_failure_is_counted_and_retried_under_the_same_key(store, hook, outage):
    def failures():
        labels = {"kind": "emergency", "outcome": "failed"}
        return REGISTRY.get_sample_value("burstwatch_notifications_total", labels)

    before, notifier = failures(), Notifier(store, hook)
    hook.faults += [500, web.Response(status=429, headers={"Retry-After": "600"})]
    await notifier.take(outage)
    for later, attempts in (0, 1), (60, 2), (500, 2), (700, 3), (9000, 3):
        await notifier.deliver(later)
        assert len(hook.requests) == attempts
    assert (len(set(keys(hook))), len(hook.received), failures() - before) == (1, 1, 2)


async def test_a_page_that_is_overdue_wakes_nobody_and_is_given_up_after_a_day(store, hook, outage):
    notifier = Notifier(store, hook)
    await notifier.take(outage)
    hook.faults.append(500)
    await notifier.deliver(HOUR + 1)
    await notifier.deliver(DAY + 1)
    assert (len(hook.requests), b'"kind":"digest"' in hook.last_body) == (1, True)
    assert await notifier.sender.outbox.read() == []


async def test_a_pager_never_gets_an_overdue_page(store, hook, outage):
    await Notifier(store, hook).take(outage)
    sender = Sender(Outbox(store, hook.url), Webhook(hook.url), takes_digests=False)
    await sender.step(time.time() + HOUR + 1)
    assert (hook.requests, await sender.outbox.read()) == ([], [])


async def test_no_checkpoint_passes_an_event_while_the_store_is_away(store, hook, outage):
    notifier = Notifier(store, hook)
    store.writes_left = 0
    await notifier.take(outage)
    changes = notifier.processor.snapshot()
    with pytest.raises(StoreUnavailable):
        await changes()
    store.writes_left = 99
    await changes()
    await notifier.deliver()
    assert len(hook.received) == 1


@pytest.mark.parametrize("is_killed", [False, True])
async def test_only_a_kill_between_sending_and_recording_repeats_a_message(store, hook, outage, is_killed):
    notifier = Notifier(store, hook)
    await notifier.take(outage)
    store.writes_left = 1
    with pytest.raises(StoreUnavailable):
        await notifier.deliver()
    store.writes_left = 99
    await (Notifier(store, hook) if is_killed else notifier).deliver(CLAIM_SECONDS + 1)
    assert keys(hook) == keys(hook)[:1] * (2 if is_killed else 1)


async def test_a_stop_lets_the_attempt_finish(store, hook, outage):
    notifier = Notifier(store, hook)
    await notifier.take(outage)
    stopping = []
    hook.answer = lambda _: stopping.append(asyncio.create_task(notifier.sender.stop())) or web.Response()
    await notifier.sender.start()
    await until(lambda: stopping and stopping[0].done())
    assert (len(stopping), await notifier.sender.outbox.read()) == (1, [])


async def test_a_page_for_a_late_board_is_not_overdue(store, hook):
    await write_live_from(store, {"b": time.time() - 2 * DAY})
    notifier = Notifier(store, hook)
    await notifier.take(event(at=time.time() - 30 * HOUR))
    await notifier.deliver()
    assert [sent["kind"] for sent in hook.received] == ["emergency"]


@pytest.mark.parametrize("days", [2, 365])
async def test_a_jump_of_the_wall_clock_loses_nothing_and_sends_nothing_early(store, hook, clocks, days):
    # It is ten o'clock, an hour after the digest.
    clocks.wait((10 * HOUR - time.time()) % DAY)
    notifier, now = Notifier(store, hook), time.time()
    await notifier.digests.step(now)
    await notifier.take(event("paged", at=now), event("minor", "general", at=now))
    hook.faults.append(500)
    await notifier.deliver()
    clocks.wait(2)

    clocks.jump(days * DAY)
    await notifier.processor.caught_up(time.time())
    await notifier.take(event("meanwhile", at=now))
    async with notifier.digests, notifier.sender:
        await until(lambda: len(hook.received) == 2)
    clocks.jump(-days * DAY)

    await notifier.take(event("paged", at=now, version=3, was="popular"))
    clocks.wait(DAY)
    await notifier.digests.step(time.time())
    await notifier.deliver()
    told = [(sent["kind"], sent["topics"][0]["topic_id"]) for sent in hook.received]
    assert sorted(told[:2]) == [("emergency", "meanwhile"), ("emergency", "paged")]
    assert told[2:] == [("digest", "minor")]


async def test_an_all_clear_never_overtakes_its_page(store, hook):
    notifier, outage = Notifier(store, hook), Life(at=time.time())
    hook.faults.append(500)
    await notifier.take(outage.last, outage.then("acknowledge"), outage.then("quiet"))
    await notifier.take(event("other", at=time.time()))
    await notifier.deliver()
    assert [sent["incident"]["id"] for sent in hook.received] == ["other"]
    await notifier.deliver(5)
    assert [sent["kind"] for sent in hook.received[1:]] == ["emergency", "acknowledged", "resolved"]


async def test_no_part_of_a_long_message_is_sent_twice(store, hook):
    class Narrow(Webhook):
        def parts(self, notification):
            return split(notification, 1000)

    notifier = Notifier(store, hook, Narrow)
    await notifier.digests.step(time.time())
    await notifier.take(*(event(f"t{n}", "general", at=time.time()) for n in range(20)))
    await notifier.digests.step(time.time() + DAY)
    hook.faults += [None, 500]
    await notifier.deliver(DAY)
    await Notifier(store, hook, Narrow).deliver(DAY + 5)
    assert [sent["title"] for sent in hook.received] == [f"Digest: 20 topics ({n}/2)" for n in (1, 2)]
    assert sum(sent["text"].count("General on") for sent in hook.received) == 20


async def test_alertmanager_is_reminded_of_an_incident_until_it_ends(store, hook):
    notifier, outage = Notifier(store, hook, Alertmanager), Life(at=time.time())
    await notifier.take(outage.last)
    for later in 0, 30, 2 * DAY:
        await notifier.deliver(later)
    await notifier.take(outage.then("fixed"))
    for later in 0, 3 * DAY:
        await notifier.deliver(later)
    assert [alert["annotations"]["state"] for [alert] in hook.received] == ["open", "open", "resolved"]
