"""Tokens for SASL's OAUTHBEARER: from an OAuth server, from a file, or signed for Amazon MSK.

aiokafka asks at every connection, and connects anew when a broker ends a session whose token has expired.
"""

import asyncio
import logging
import os
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from detection.errors import BurstwatchError

log = logging.getLogger(__name__)

REQUEST_SECONDS = 8
# After a failure, since the clients would ask ten times a second.
RETRY_SECONDS = 5
# A token is used for this share of its life.
USED_SHARE = 0.5


class Token(NamedTuple):
    text: str
    life_seconds: float


# Raises BurstwatchError.
Fetch = Callable[[], Awaitable[Token]]


class NoToken(KafkaConnectionError):  # type: ignore[misc]
    """aiokafka tries again after this kind of error, where any other would end its tasks."""


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, fetch: Fetch, extensions: Mapping[str, str]) -> None:
        self._fetch = fetch
        self._extensions = extensions
        self._fetching = asyncio.Lock()
        self._text = self._failure = ""
        self._due = self._expires = 0.0

    async def token(self) -> str:
        async with self._fetching:
            if time.monotonic() >= self._due:
                await self._renew()
        if self._failure and time.monotonic() >= self._expires:
            raise NoToken(self._failure)
        return self._text

    def extensions(self) -> Mapping[str, str]:
        return self._extensions

    async def _renew(self) -> None:
        asked_at = time.monotonic()
        try:
            self._text, life_seconds = await self._fetch()
        except BurstwatchError as error:
            # At the start, the process ends with this error.
            if self._text and not self._failure:
                log.warning("cannot renew the token for Kafka: %s", error)
            self._failure, self._due = str(error), time.monotonic() + RETRY_SECONDS
        else:
            self._failure = ""
            self._due, self._expires = asked_at + USED_SHARE * life_seconds, asked_at + life_seconds


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60


def from_server(url: str, client_id: str, secret: str, scope: str | None) -> Fetch:
    """By OAuth 2's client credentials grant."""
    login = "Basic " + b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode()
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})

    async def fetch() -> Token:
        timeout = aiohttp.ClientTimeout(total=REQUEST_SECONDS)
        try:
            async with (
                aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
                session.post(
                    url, data=form, headers={"Authorization": login}, allow_redirects=False
                ) as reply,
            ):
                if reply.status != 200:
                    hint = "check it, `kafka_username`, `kafka_password` and `kafka_token_scope`"
                    raise BurstwatchError(f"`kafka_token_url` answers {reply.status}; {hint}")
                grant = msgspec.json.decode(await reply.read(), type=_Grant, strict=False)
        except (aiohttp.ClientError, TimeoutError, msgspec.DecodeError) as error:
            # Some of aiohttp's errors quote the whole address.
            cause = error if isinstance(error, OSError | msgspec.DecodeError) else ""
            raise BurstwatchError(
                f"`kafka_token_url` gives no token: {str(cause) or type(error).__name__}"
            ) from None
        return Token(grant.access_token, grant.expires_in)

    return fetch


def from_file(path: Path) -> Fetch:
    """Read for every connection, since something else renews it."""

    async def fetch() -> Token:
        try:
            return Token((await asyncio.to_thread(path.read_text, errors="replace")).strip(), 0)
        except OSError as error:
            raise BurstwatchError(f"cannot read {path}: {error.strerror}") from None

    return fetch


def from_aws() -> Fetch:
    """With the credentials that AWS's own library finds."""
    try:
        from aws_msk_iam_sasl_signer.MSKAuthTokenProvider import generate_auth_token
    except ImportError:
        raise BurstwatchError("AWS_MSK_IAM needs the extra `msk`: install burstwatch as '.[msk]'") from None
    if not (region := os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")):
        raise BurstwatchError("AWS_MSK_IAM needs the cluster's region in the variable AWS_REGION")

    async def fetch() -> Token:
        try:
            text, expires_ms = await asyncio.to_thread(generate_auth_token, region)
        except AttributeError:
            # The signer does not look whether it has found any.
            raise BurstwatchError("no AWS credentials were found") from None
        except Exception as error:
            raise BurstwatchError(f"cannot sign for MSK: {error}") from None
        # Temporary credentials may end long before the signature does, so it is made afresh.
        return Token(text, min(expires_ms / 1000 - time.time(), 60))

    return fetch
