"""Records that a command leaves in the state file for `watch`, which alone may write to the logs there."""

import logging
import secrets
import time
from collections.abc import Sequence

from agents.service import Service
from detection.records import Record
from state.store import Store
from streams.broker import Broker
from streams.codec import InvalidRecord, decode_record, encode_record
from streams.topics import POSTS

log = logging.getLogger(__name__)

INBOX = "inbox"
LOOK_SECONDS = 0.5


async def leave(store: Store, records: Sequence[Record]) -> None:
    first = f"{time.time_ns():020}:{secrets.token_hex(4)}"
    await store.write({INBOX: {f"{first}:{n:06}": encode_record(its) for n, its in enumerate(records)}})


class Inbox(Service):
    def __init__(self, store: Store, broker: Broker) -> None:
        super().__init__()
        self._store = store
        self._broker = broker

    @Service.timer(LOOK_SECONDS, exec_first=True)
    async def _pass_on(self) -> None:
        """A kill may pass a record on twice, and a decision then counts once."""
        for key, payload in sorted((await self._store.read(INBOX)).items()):
            try:
                await self._broker.publish({POSTS: [decode_record(payload)]})
            except InvalidRecord as error:
                log.warning("left out a record of the inbox: %s", error)
            await self._store.write({INBOX: {key: None}})
