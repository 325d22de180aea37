"""The tests of `check`. Each returns what it found, or raises BurstwatchError."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Sequence
from pathlib import Path

from burstwatch.checks.servers import check_kafka, unknown_boards
from burstwatch.checks.sources import SourceChecks
from burstwatch.runtime.servers import open_store
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from detection.models import load_models
from state.boards import board_names
from streams.models import load_model
from streams.sinks import wording
from streams.sinks.sink import DeliveryError
from streams.sources.settings import SourceSettings


async def findings(
    settings: Settings, sources: Sequence[SourceSettings], *, send: bool
) -> tuple[list[tuple[bool, str]], list[str]]:
    """For each test: whether it passed, and what it found. Then the warnings."""

    async def finding(test: Awaitable[str]) -> tuple[bool, str]:
        try:
            return True, await test
        except BurstwatchError as error:
            return False, str(error)

    # Each failure is reported once, as a finding.
    logging.basicConfig(handlers=[logging.NullHandler()])
    warnings, known = list[str](), set[str]()
    source_checks = SourceChecks(sources, warnings, known)
    tests = [_settings(settings), _store(settings, known)]
    tests += [check_kafka(settings, warnings)] if settings.kafka else []
    tests += map(source_checks.check, sources)
    tests += (_destination(url, send) for url in settings.notify.destinations)
    results = await asyncio.gather(*map(finding, tests))
    has_read_the_store, _ = results[1]
    return results, [*warnings, *(unknown_boards(settings, known) if has_read_the_store else ())]


async def _settings(settings: Settings) -> str:
    load_model(settings.model)
    load_models([settings, *settings.boards.values()])
    return "the settings are valid" + ("" if settings.notify.destinations else ", and notify nobody")


async def _store(settings: Settings, known: set[str]) -> str:
    state = Path(settings.state)
    if not (settings.redis or os.access(state.parent, os.W_OK)):
        raise BurstwatchError(f"cannot write {state}: its folder is missing or read-only")
    if not (settings.redis or os.access(state, os.F_OK)):
        return f"{state} can be created"
    async with open_store(settings) as store:
        known.update(boards := await board_names(store))
        return f"{store.name} answers; boards stored: {len(boards)}"


async def _destination(url: str, send: bool) -> str:
    from streams.sinks.services import open_sink

    sink = open_sink(url)
    if not send:
        return f"{sink.name} has a valid address; --send tries it"
    try:
        await sink.send(wording.trial(time.time()))
    except DeliveryError as error:
        raise BurstwatchError(f"{sink.name}: {error}") from None
    return f"{sink.name} took a test message"
