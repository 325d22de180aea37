"""What `check` asks of Kafka, and of the names of boards. A warning does not fail it."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from difflib import get_close_matches

from burstwatch.runtime.servers import kafka_cluster, open_store
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from detection.incidents.mutes import matches
from state.store import other_homes


async def check_kafka(settings: Settings, warnings: list[str]) -> str:
    from streams.kafka.provisioning import dry_run
    from streams.kafka.stalls import stalled_partitions
    from streams.topics import STREAMS

    cluster, stored_homes = kafka_cluster(settings), await _stored_homes(settings)
    plan, faults = await dry_run(cluster, stored_homes)
    warnings += faults
    if plan.present and (stalled := await stalled_partitions(cluster, plan.present)):
        raise BurstwatchError(f"Kafka at {settings.kafka}: {'. '.join(stalled)}")
    if stored_homes not in (0, plan.homes):
        raise other_homes(stored_homes, plan.homes)
    return (
        f"Kafka at {settings.kafka} answers; topics still to be created: {len(STREAMS) - len(plan.present)}"
    )


def unknown_boards(settings: Settings, known: Collection[str]) -> Iterator[str]:
    """`known` are the boards of the store and of the sources."""
    notify = settings.notify
    patterns = [("`notify.mute_boards`", pattern) for pattern in notify.mute_boards]
    for number, route in enumerate(notify.routes, 1):
        patterns += [(f"route {number}", pattern) for pattern in route.boards if pattern != "*"]
    unmatched = [("[boards]", name) for name in settings.boards if name not in known]
    unmatched += [(place, one) for place, one in patterns if not any(matches(name, one) for name in known)]
    folded = {board.casefold(): board for board in known}
    for place, name in unmatched:
        close = get_close_matches(name.casefold(), folded, 1)
        hint = f"; did you mean {folded[close[0]]!r}?" if close else ""
        yield f"{place} names {name!r}, but no such board is stored or comes from a source so far{hint}"


async def _stored_homes(settings: Settings) -> int:
    # The store's failures are another test's to report.
    with suppress(BurstwatchError):
        if settings.redis:
            async with open_store(settings) as store:
                return await store.stored_homes()
    return 0
