"""Writes the JSON Schemas of the messages from the types that carry them: python -m scripts.schemas"""

import json
from pathlib import Path
from typing import Any

import msgspec

from detection.messages import BurstyTerm, DeadLetter, Event, Mention, Topic
from streams.codec import MAX_NAME_LENGTH, _Wire
from streams.sinks.notification import Notification
from streams.topics import Forgotten

FOLDER = Path(__file__).parent.parent / "docs" / "schemas"
DIALECT = {"$schema": "https://json-schema.org/draft/2020-12/schema"}

Schema = dict[str, Any]


def message_schema(*kinds: type) -> Schema:
    references, definitions = msgspec.json.schema_components(kinds)
    for definition in definitions.values():
        # A field that has a default is written all the same.
        definition["required"] = list(definition["properties"])
    return {
        **DIALECT,
        **(references[0] if len(kinds) == 1 else {"oneOf": [*references]}),
        "$defs": definitions,
    }


def post_schema() -> Schema:
    """The record type is lax, because it also carries ticks. This adds what the decoder asks of a post."""
    fields = msgspec.json.schema(_Wire)["$defs"][_Wire.__name__]["properties"]
    del fields["burstwatch"]
    required = ["id", "board", "created_at"]
    for name, field in fields.items():
        types = [option["type"] for option in field["anyOf"]]
        fields[name] = {"type": [kind for kind in types if kind != "null" or name not in required]}
    for name in "id", "board", "thread_id", "author":
        fields[name] |= {"minLength": int(name in required), "maxLength": MAX_NAME_LENGTH}
    fields["created_at"]["description"] = "ISO 8601, in UTC if it names no zone, or Unix time"
    return {
        **DIALECT,
        "title": "Post",
        "type": "object",
        "properties": fields,
        "required": required,
        "anyOf": [
            {"properties": {name: {"type": "string"}}, "required": [name]} for name in ("text", "title")
        ],
    }


def schemas() -> dict[Path, Schema]:
    """One for each Kafka topic, under its name, and one for webhooks."""
    named = {
        "posts": post_schema(),
        "bursty-terms": message_schema(BurstyTerm),
        "bursty-topics": message_schema(Topic, Forgotten),
        "events": message_schema(Event),
        "mentions": message_schema(Mention, Forgotten),
        "dead-letters": message_schema(DeadLetter),
        "notification": message_schema(Notification),
    }
    return {FOLDER / f"{name}.json": schema for name, schema in named.items()}


if __name__ == "__main__":
    for path, schema in schemas().items():
        path.write_text(json.dumps(schema, indent=2) + "\n")
