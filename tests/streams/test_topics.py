import json
from datetime import datetime

import msgspec
import pytest

from detection.incidents.life import opened
from detection.messages import Evidence, utc
from streams.codec import InvalidRecord
from streams.topics import EVENTS, TOPICS
from tests.agents.notifier.events import event

INCIDENT = msgspec.to_builtins(opened(utc(1e9), [], []))


@pytest.mark.parametrize("stream", [TOPICS, EVENTS], ids=lambda stream: stream.name)
@pytest.mark.parametrize(
    "change",
    [
        {"board": "b" * 600_000},
        {"topic_id": "t" * 600_000},
        {"change": "c" * 600_000},
        {"version": 2**64},
        {"post_count": 2**64},
        {"at": "2024-03-15T12:00:00"},
        {"at": "0001-01-01T00:00:00Z"},
        {"started_at": "2024-03-15T12:00:00"},
        {"described_at": "2024-03-15T12:00:00"},
        {"evidence": [msgspec.to_builtins(Evidence("1", None, None, datetime(2024, 3, 15), None, "text"))]},
        {"incident": INCIDENT | {"steps": []}},
        {"incident": INCIDENT | {"opened_at": "2024-03-15T12:00:00"}},
        {"incident": INCIDENT | {"steps": [INCIDENT["steps"][0] | {"at": "2024-03-15T12:00:00"}]}},
    ],
    ids=lambda change: next(iter(change)),
)
def test_a_message_that_would_stop_its_reader_is_refused_in_few_words(stream, change):
    payload = json.dumps(msgspec.to_builtins(event()) | change).encode()
    with pytest.raises(InvalidRecord, match="bad_message") as refusal:
        stream.decode(payload, 0)
    assert len(str(refusal.value)) < 400


def test_a_sound_incident_is_taken():
    payload = json.dumps(msgspec.to_builtins(event()) | {"incident": INCIDENT}).encode()
    assert EVENTS.decode(payload, 0).incident.state == "open"
