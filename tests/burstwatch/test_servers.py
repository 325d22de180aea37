"""TLS, SASL and passwords, against real servers that demand them."""

import subprocess

import pytest

from burstwatch.servers import open_kafka, open_store
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from detection.records import Post
from scripts.services import Kafka, Redis, free_port
from streams.broker import Place
from streams.topics import POSTS

PASSWORD = "correct-horse"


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
    plain = f'{modules}.plain.PlainLoginModule required user_ann="{PASSWORD}";'
    scram = f"{modules}.scram.ScramLoginModule required;"
    properties = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem["both"],
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": pem["cert"],
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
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


@pytest.mark.parametrize(
    ("way", "changes"), [(mutual_tls, {}), (sasl, {}), (sasl, {"kafka_mechanism": "SCRAM-SHA-512"})]
)
async def test_posts_pass_through_a_secured_kafka(kafka, pem, prefix, way, changes):
    post = Post("1", "b", 0.0, "words")
    async with open_kafka(way(kafka, pem, prefix=prefix, **changes)) as broker:
        await broker.publish({POSTS: [post]})
        feed = await broker.feed(POSTS, "test")
        while not (batches := await feed.poll()):
            if feed.unplaced:
                await feed.seek({0: Place(0, 0)})
    assert batches[0].records == [post]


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


async def test_a_redis_that_evicts_keys_is_refused(new_server):
    evicting = new_server(Redis, ["--maxmemory", "1gb", "--maxmemory-policy", "allkeys-lru"])
    with evicting, pytest.raises(BurstwatchError, match="noeviction"):
        async with open_store(Settings(redis=evicting.url)):
            pass
