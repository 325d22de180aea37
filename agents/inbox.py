"""Records that a command leaves in the state file for `watch`, which alone may write to the logs there."""

import asyncio
import logging
import secrets
import time
from collections.abc import Sequence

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


async def pass_on(store: Store, broker: Broker) -> None:
    """Runs until cancelled. A kill may pass a record on twice, and a decision then counts once."""
    while True:
        for key, payload in sorted((await store.read(INBOX)).items()):
            try:
                await broker.publish({POSTS: [decode_record(payload)]})
            except InvalidRecord as error:
                log.warning("left out a record of the inbox: %s", error)
            await store.write({INBOX: {key: None}})
        await asyncio.sleep(LOOK_SECONDS)
