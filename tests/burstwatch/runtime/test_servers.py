"""TLS, SASL and passwords, against real servers that demand them."""

import asyncio
import json
import subprocess
import time
from base64 import b64encode, urlsafe_b64encode
from urllib.parse import parse_qsl

import pytest
from aiohttp import web
from aiokafka.admin import NewPartitions, NewTopic
from aiokafka.protocol.admin import CreateAclsRequest

from burstwatch.checks.servers import check_kafka
from burstwatch.runtime.servers import kafka_cluster, open_kafka, open_store
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from detection.records import Post
from scripts.services import Kafka, Redis, RedisCluster, free_port
from streams.broker import ReadPosition
from streams.topics import POSTS, STREAMS
from tests.forums import FakeSite

PASSWORD = "correct-horse"
TOPIC, GROUP, PREFIXED, READ, WRITE, ALLOW = 2, 3, 4, 3, 4, 3


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    """A self-signed certificate for 127.0.0.1, which the servers and their clients all use."""
    folder = tmp_path_factory.mktemp("tls")
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", "key", "-out", "cert"], cwd=folder, check=True)
    (folder / "both").write_text((folder / "key").read_text() + (folder / "cert").read_text())
    return {name: str(folder / name) for name in ("key", "cert", "both")}


@pytest.fixture(scope="module")
def kafka(new_server, pem):
    modules = "org.apache.kafka.common.security"
    plain = f'{modules}.plain.PlainLoginModule required user_ann="{PASSWORD}" user_bob="{PASSWORD}";'
    scram = f"{modules}.scram.ScramLoginModule required;"
    # Kafka's own validator, which checks a token's claims and takes it unsigned.
    oauth = (
        f'{modules}.oauthbearer.OAuthBearerLoginModule required unsecuredLoginStringClaim_sub="broker" '
        'unsecuredValidatorRequiredScope="kafka";'
    )
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem["both"],
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem["cert"],
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512,OAUTHBEARER",
        "listener.name.sasl_ssl.oauthbearer.sasl.jaas.config": oauth,
        "listener.name.sasl_ssl.oauthbearer.connections.max.reauth.ms": "3600000",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS;User:ann;User:CN=test",
        "listener.name.sasl_ssl.plain.sasl.jaas.config": plain,
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
    }
    user = ["--add-scram", f"SCRAM-SHA-512=[name=ann,password={PASSWORD}]"]
    with new_server(Kafka, ["SSL", "SASL_SSL"], properties, user) as server:
        yield server


@pytest.fixture(scope="module")
def redis_address(new_server, pem):
    port = free_port()
    files = ["--tls-cert-file", pem["cert"], "--tls-key-file", pem["key"], "--tls-auth-clients", "no"]
    with new_server(Redis, ["--tls-port", str(port), "--requirepass", PASSWORD, *files]):
        yield f"127.0.0.1:{port}"


def sasl(kafka, pem, **changes):
    right = {"kafka_ca_file": pem["cert"], "kafka_username": "ann", "kafka_password": PASSWORD}
    return Settings(kafka=kafka.addresses["SASL_SSL"], partitions=1, **right | changes)


def mutual_tls(kafka, pem, **changes):
    right = {"kafka_ca_file": pem["cert"], "kafka_cert_file": pem["cert"], "kafka_key_file": pem["key"]}
    return Settings(kafka=kafka.addresses["SSL"], partitions=1, **right | changes)


class FakeIssuer(FakeSite):
    """An OAuth server that knows the client `ann`."""

    life_seconds = 600

    def answer(self, request):
        form = dict(parse_qsl(self.last_body.decode()))
        is_known = request.headers["Authorization"] == f"Basic {b64encode(b'ann:correct-horse').decode()}"
        if not is_known or form["grant_type"] != "client_credentials":
            return web.json_response({"error": "invalid_client"}, status=401)
        token = jwt(form.get("scope", "other"), self.life_seconds)
        return web.json_response({"access_token": token, "expires_in": self.life_seconds})


def jwt(scope, life_seconds):
    parts = {"alg": "none"}, {"sub": "ann", "scope": scope, "exp": time.time() + life_seconds}
    return "".join(urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") + "." for part in parts)


def oauth(kafka, pem, issuer, **changes):
    right = {"kafka_mechanism": "OAUTHBEARER", "kafka_token_url": issuer.url, "kafka_token_scope": "kafka"}
    return sasl(kafka, pem, **right | changes)


async def next_records(feed):
    async with asyncio.timeout(120):
        while not (batches := await feed.poll()):
            if feed.paused:
                await feed.seek(dict.fromkeys(feed.paused, ReadPosition(0, 0)))
    return [record for batch in batches for record in batch.records]


@pytest.mark.parametrize(
    ("way", "changes"), [(mutual_tls, {}), (sasl, {}), (sasl, {"kafka_mechanism": "SCRAM-SHA-512"})]
)
async def test_posts_pass_through_a_secured_kafka(kafka, pem, prefix, way, changes):
    post = Post("1", "b", 0.0, "words")
    async with open_kafka(way(kafka, pem, prefix=prefix, **changes)) as broker:
        await broker.publish({POSTS: [post]})
        assert await next_records(await broker.subscribe(POSTS, "test")) == [post]


async def test_posts_go_on_when_the_broker_ends_the_sessions_of_an_expired_token(kafka, pem, prefix):
    first, second = (Post(name, "b", 0.0, "words") for name in "12")
    async with FakeIssuer() as issuer:
        issuer.life_seconds = 3
        async with open_kafka(oauth(kafka, pem, issuer, prefix=prefix)) as broker:
            await broker.publish({POSTS: [first]})
            feed = await broker.subscribe(POSTS, "test")
            assert await next_records(feed) == [first]
            asked = len(issuer.requests)
            await asyncio.sleep(issuer.life_seconds + 0.2)
            await broker.publish({POSTS: [second]})
            assert await next_records(feed) == [second]
    assert 0 < asked < len(issuer.requests)


async def test_a_token_may_come_from_a_file(kafka, pem, prefix, tmp_path):
    (path := tmp_path / "token").write_text(jwt("kafka", 600) + "\n")
    settings = Settings(
        kafka=kafka.addresses["SASL_SSL"],
        kafka_ca_file=pem["cert"],
        kafka_mechanism="OAUTHBEARER",
        kafka_token_file=str(path),
        kafka_token_extensions=("logicalCluster=lkc-1",),
        prefix=prefix,
    )
    assert "answers" in await check_kafka(settings, [])
    path.write_text(jwt("kafka", -600))
    with pytest.raises(BurstwatchError, match="refuses the token"):
        await check_kafka(settings, [])


@pytest.mark.parametrize(
    ("changes", "fault", "complaint"),
    [
        ({"kafka_password": "wrong-horse"}, None, "`kafka_token_url` answers 401"),
        ({"kafka_token_scope": None}, None, "refuses the token"),
        ({}, "garbage", "`kafka_token_url` gives no token"),
    ],
)
async def test_a_token_that_is_not_given_or_not_taken_names_its_cause(kafka, pem, changes, fault, complaint):
    async with FakeIssuer() as issuer:
        issuer.faults.append(fault)
        with pytest.raises(BurstwatchError, match=complaint) as error:
            await check_kafka(oauth(kafka, pem, issuer, **changes), [])
    assert "horse" not in str(error.value)


async def allow(admin, resource, prefix, *operations):
    """For bob, by the numbers of Kafka's protocol."""
    for operation in operations:
        request = CreateAclsRequest(resource, prefix, PREFIXED, "User:bob", "*", operation, ALLOW)
        assert (await admin._send_request(request)).creation_responses[0][0] == 0
    # A broker learns of it from the controller's log.
    await asyncio.sleep(0.5)


async def test_topics_that_someone_else_made_need_no_right_to_create_any(kafka, pem, prefix):
    settings, warnings = sasl(kafka, pem, prefix=prefix, kafka_username="bob"), []
    post = Post("1", "b", 0.0, "words")
    async with kafka_cluster(sasl(kafka, pem)).admin() as admin:
        with pytest.raises(BurstwatchError, match=rf"must exist .* {prefix}.posts \(1\)"):
            await check_kafka(settings, [])
        await admin.create_topics([NewTopic(f"{prefix}.{stream.name}", 2, 1) for stream in STREAMS])
        await allow(admin, TOPIC, prefix, READ, WRITE)
        with pytest.raises(BurstwatchError, match="may not use the consumer groups"):
            await check_kafka(settings, [])
        await allow(admin, GROUP, prefix, READ)
        await check_kafka(settings, warnings)
        assert [f"{prefix}.homes-2 cannot be created" in warning for warning in warnings] == [True]

        async with open_kafka(settings) as broker:
            await broker.publish({POSTS: [post]})
            assert (broker.homes, await next_records(await broker.subscribe(POSTS, "test"))) == (2, [post])
        await admin.create_partitions({f"{prefix}.posts": NewPartitions(5)})
        async with open_kafka(settings, stored_homes=2) as broker:
            assert broker.homes == 2


@pytest.mark.parametrize(
    ("way", "changes", "complaint"),
    [
        (sasl, {"kafka_password": "wrong-horse"}, "(?i)authentication failed"),
        (
            sasl,
            {"kafka_password": "wrong-horse", "kafka_mechanism": "SCRAM-SHA-512"},
            "(?i)authentication failed",
        ),
        (sasl, {"kafka_ca_file": None, "kafka_tls": True}, "certificate verify failed"),
        (sasl, {"kafka_ca_file": "absent.pem"}, "absent.pem"),
        (mutual_tls, {"kafka_cert_file": None, "kafka_key_file": None}, "Kafka at"),
        (mutual_tls, {"kafka_ca_file": None, "kafka_cert_file": None, "kafka_key_file": None}, "Kafka at"),
    ],
)
async def test_a_refusal_by_or_of_kafka_names_its_cause(kafka, pem, way, changes, complaint):
    with pytest.raises(BurstwatchError, match=complaint) as error:
        async with open_kafka(way(kafka, pem, **changes)):
            pass
    assert "horse" not in str(error.value)


@pytest.mark.parametrize(("login", "password"), [(f":{PASSWORD}@", None), ("", PASSWORD)])
async def test_state_passes_through_a_secured_redis(redis_address, pem, login, password):
    url = f"rediss://{login}{redis_address}?ssl_ca_certs={pem['cert']}"
    async with open_store(Settings(redis=url, redis_password=password)) as store:
        await store.write({"a": {"x": b"1"}})
        assert await store.read("a") == {"x": b"1"}


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("rediss://:wrong-horse@{address}?ssl_ca_certs={cert}", "invalid username-password"),
        ("rediss://{address}?ssl_ca_certs={cert}", "(?i)auth"),
        (f"rediss://:{PASSWORD}@{{address}}", "certificate verify failed"),
        ("rediss://:wrong/horse@{address}", "must look like"),
    ],
)
async def test_a_refusal_by_or_of_redis_names_its_cause(redis_address, pem, url, complaint):
    with pytest.raises(BurstwatchError, match=complaint) as error:
        async with open_store(Settings(redis=url.format(address=redis_address, **pem))):
            pass
    assert "horse" not in str(error.value)


@pytest.mark.chaos
async def test_state_passes_through_a_secured_redis_cluster(new_server, pem, monkeypatch):
    monkeypatch.setenv("REDISCLI_AUTH", PASSWORD)
    account = ["--user", "ann", "on", ">its-own", "~burstwatch:*", "+@all", "-@dangerous"]
    with new_server(RedisCluster, options=["--requirepass", PASSWORD, *account]) as cluster:
        ports = [str(free_port()) for _ in cluster.nodes]
        for node, port in zip(cluster.nodes, ports, strict=True):
            node.stop()
            node.command += ["--tls-cluster", "yes", "--tls-port", port, "--tls-auth-clients", "no"]
            node.command += ["--tls-cert-file", pem["cert"], "--tls-key-file", pem["key"]]
            node.command += ["--tls-ca-cert-file", pem["cert"]]
            node.start()
        cluster.wait_until_ready()
        url = f"rediss://ann:its-own@127.0.0.1:{ports[0]}?ssl_ca_certs={pem['cert']}"
        async with open_store(Settings(redis=url)) as store:
            changes = {table: {"x": b"1"} for table in ("burst:0", "burst:1", "burst:3", "events")}
            await store.write(changes)
            assert {table: await store.read(table) for table in changes} == changes


async def test_a_redis_that_evicts_keys_is_refused(new_server):
    evicting = new_server(Redis, ["--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"])
    with evicting, pytest.raises(BurstwatchError, match="noeviction"):
        async with open_store(Settings(redis=evicting.url)):
            pass
