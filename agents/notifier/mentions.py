"""The notifier's agent for followed words: mentions in, notifications into each destination's outbox.

It may run on another worker than the senders.
"""

from functools import partial

from agents.notifier.choosing import Audience
from agents.notifier.deciding import DecidingProcessor, Undecided
from agents.notifier.freshness import Freshness, freshness_at
from agents.notifier.gathering import Gathered
from agents.notifier.outbox import OutboxEntry
from agents.wall_clock import Present
from detection.messages import Mention
from state.live_from import read_live_from
from state.mutes import read_mutes
from streams.topics import Forgotten

GATHERED = "notifier:mentions"

MentionOrForgotten = tuple[Mention, Freshness] | Forgotten


class MentionProcessor(DecidingProcessor[Mention | Forgotten]):
    async def _decide(self, undecided: list[Undecided[Mention | Forgotten]], present: Present) -> float:
        records = [(one.record, one.arrived) for one in undecided if not one.rebuilding]
        live_from = await read_live_from(self._store, {record.board for record, _ in records})
        news: list[MentionOrForgotten] = [
            (record, freshness_at(record.created_at, present, arrived, live_from.get(record.board)))
            if isinstance(record, Mention)
            else record
            for record, arrived in records
        ]
        mutes, dues = [*self._settings.mutes, *await read_mutes(self._store, present.earliest)], []
        for url, sender in self._senders.items():
            rule = partial(
                _take, news, Audience(url, self._settings, mutes, sender.is_pager), present.earliest
            )
            dues.append((await sender.outbox.decide(GATHERED, Gathered, rule)).next_due)
            sender.woken.set()
        return min(dues)


def _take(
    news: list[MentionOrForgotten], audience: Audience, now: float, gathered: Gathered
) -> list[OutboxEntry]:
    for one in news:
        if isinstance(one, Forgotten):
            gathered.forget(one.board, one.author)
        else:
            gathered.take(*one, audience)
    notification = gathered.release(now, audience)
    return [OutboxEntry(notification, now)] if notification else []
