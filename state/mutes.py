"""The mutes of all workers. Each is stored by the burst agent whose log it is in."""

import logging
from collections.abc import Callable, Sequence

from msgspec import json

from detection.incidents.mutes import mute_id
from detection.records import Mute
from state.store import Store
from state.write_buffer import WriteBuffer

log = logging.getLogger(__name__)

MUTES = "mutes"
MAX_MUTES = 1000

_decode = json.Decoder(Mute).decode


async def read_mutes(store: Store, now: float) -> list[Mute]:
    """Those that hold, as of the last checkpoint. The first to end comes first."""
    mutes = map(_decode, (await store.read(MUTES)).values())
    return sorted((mute for mute in mutes if mute.until > now), key=lambda mute: (mute.until, mute_id(mute)))


async def write_mutes(buffer: WriteBuffer, mutes: Sequence[Mute], is_home: Callable[[str], bool]) -> None:
    """`mutes` are in the order of their log. Its stored mutes that ended before the last one are deleted."""
    if not mutes:
        return
    stored = {key: _decode(mute) for key, mute in (await buffer.read(MUTES)).items()}
    ours = {key: mute for key, mute in stored.items() if is_home(mute.board)}
    latest = ours | {mute_id(mute): mute for mute in mutes}
    holding = [key for key, mute in latest.items() if mute.until > max(mute.at, mutes[-1].at)]
    if len(holding) > MAX_MUTES:
        log.warning("left out %d mutes, since a partition holds %d", len(holding) - MAX_MUTES, MAX_MUTES)
    buffer.put(MUTES, dict.fromkeys(ours))
    buffer.put(MUTES, {key: json.encode(latest[key]) for key in holding[:MAX_MUTES]})
