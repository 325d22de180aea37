"""`tests/burstwatch/runtime/test_servers.py` logs in to a real broker."""

from base64 import urlsafe_b64decode
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest

from burstwatch.runtime.servers import kafka_cluster
from burstwatch.settings import Settings
from detection.errors import BurstwatchError
from streams.kafka import tokens
from streams.kafka.tokens import NoToken, Token, Tokens


async def test_a_token_is_renewed_early_and_outlasts_a_short_failure_of_its_issuer(monkeypatch, caplog):
    asked_at = []

    async def fetch():
        asked_at.append(now)
        if 50 <= now < 120:
            raise BurstwatchError("it is down")
        return Token(f"of {now}", 100)

    monkeypatch.setattr(tokens, "time", SimpleNamespace(monotonic=lambda: now))
    provider, given = Tokens(fetch, {}), []
    for now in 0, 49, 50, 51, 99, 100, 120:  # noqa: B007
        try:
            given.append(await provider.token())
        except NoToken:
            given.append(None)
    assert given == [*["of 0"] * 5, None, "of 120"]
    assert asked_at == [0, 50, 99, 120]
    assert caplog.messages == ["cannot renew the token for Kafka: it is down"]


@pytest.fixture
def msk(monkeypatch, tmp_path, closed_address):
    """AWS's library finds nothing of this machine's, and asks no server."""
    for name in [name for name in tokens.os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG":
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "MADEUP")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "made-up")
    return Settings(kafka=closed_address, kafka_mechanism="AWS_MSK_IAM")


async def test_msk_gets_a_request_that_awss_library_has_signed_as_a_bearer_token(msk, monkeypatch):
    monkeypatch.setenv("AWS_REGION", "eu-west-1")
    options = kafka_cluster(msk).client_options()
    assert (options["security_protocol"], options["sasl_mechanism"]) == ("SASL_SSL", "OAUTHBEARER")

    signed = urlsafe_b64decode(await options["sasl_oauth_token_provider"].token() + "==").decode()
    query = parse_qs(urlsplit(signed).query)
    key, _day, *scope = query["X-Amz-Credential"][0].split("/")
    assert (key, scope) == ("MADEUP", ["eu-west-1", "kafka-cluster", "aws4_request"])
    assert query["Action"] == ["kafka-cluster:Connect"]


def test_msk_needs_a_region(msk):
    with pytest.raises(BurstwatchError, match="AWS_REGION"):
        kafka_cluster(msk)
