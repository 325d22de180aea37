import re

from aiohttp.test_utils import TestClient, TestServer
from prometheus_client import generate_latest
from prometheus_client.parser import text_string_to_metric_families

from agents import metrics
from agents.app import App
from agents.endpoints import add_bare_endpoints
from detection.messages import utc
from tests.agents.notifier.events import NOON, event
from tests.agents.notifier.test_rules import rules


def shown(topics):
    """As Prometheus would read them."""
    metrics.show_topics(topics)
    families = text_string_to_metric_families(generate_latest().decode())
    return {family.name.removeprefix("burstwatch_"): family.samples for family in families}


def test_labels_are_bounded_however_many_topics_and_boards_there_are():
    topics = [(event(f"t{n}", board=f"{n}" + "b" * 500, terms=["w" * 500]), utc(n)) for n in range(1000)]
    samples = shown(topics)
    assert len(samples["topic_power"]) == metrics.TOP_TOPICS
    assert len(samples["open_topics"]) == metrics.NAMED_BOARDS + 3
    assert sum(sample.value for sample in samples["open_topics"]) == 1000
    assert {sample.value for sample in samples["emergency_timestamp_seconds"]} == set(range(980, 1000))
    labels = [text for family in samples.values() for sample in family for text in sample.labels.values()]
    assert max(map(len, labels)) == metrics.MAX_LABEL_LENGTH


def test_a_topic_that_is_gone_leaves_no_series():
    shown([(event("old"), utc(0))])
    samples = shown([(event("new", "general"), utc(0))])
    assert [sample.labels["topic_id"] for sample in samples["topic_power"]] == ["new"]
    assert samples["emergency_timestamp_seconds"] == []


def test_a_term_cannot_forge_a_metric():
    forgery = '"} 1\nburstwatch_forged 1\n# \\'
    samples = shown([(event(terms=[forgery], board=forgery), utc(0))])
    assert "forged" not in samples
    assert samples["topic_power"][0].labels["terms"] == forgery


async def test_with_a_token_set_only_its_holder_sees_terms_and_names():
    ours = rules()
    ours.take(topic := event(board="secret-board", terms=["secret-term"]), NOON)
    shown([(topic, utc(0))])
    metrics.show_incidents(ours.memory.incidents)
    metrics.source_fresh.labels("secret.example.org").set(1)
    add_bare_endpoints(app := App(), "token")
    async with TestClient(TestServer(app.web.web_app)) as client:
        public = await (await client.get("/metrics")).text()
        private = await (await client.get("/metrics", headers={"Authorization": "Bearer token"})).text()
        wrong = await client.get("/metrics", headers={"Authorization": "Bearer other"})
    metrics.source_fresh.remove("secret.example.org")
    assert all(name in private for name in ("secret-board", "secret-term", "secret.example.org"))
    assert "secret" not in public
    assert re.search(
        r'^burstwatch_incident_ongoing{board="[0-9a-f]{12}",topic_id="t1"} 1', public, re.MULTILINE
    )
    assert wrong.status == 401
