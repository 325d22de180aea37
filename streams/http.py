"""HTTP for sources and webhooks: bounded replies, and errors that never quote the secret in an address."""

import math
import os
import time
from collections.abc import Mapping, Sequence
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from importlib.metadata import version
from typing import Any, TypeVar

import aiohttp
import msgspec
from yarl import URL

from detection.errors import BurstwatchError
from detection.records import DAY

MAX_REPLY_BYTES = 10_000_000
HINTS = {
    **dict.fromkeys((301, 302, 303, 307, 308), "secrets are not sent on, so give the final address"),
    **dict.fromkeys((401, 403), "the site wants a login, or refuses this key or client"),
    404: "check the address",
    410: "it is gone for good, so remove it",
}

Decoded = TypeVar("Decoded")
Query = Mapping[str, str | int] | Sequence[tuple[str, str | int]]


class RequestError(BurstwatchError):
    """This failed; try again, after `wait_seconds` at least."""

    def __init__(
        self, message: str, status: int | None = None, wait_seconds: float = 0.0, body: bytes = b""
    ) -> None:
        """`body` is the start of the reply. It may quote the address, so it is never shown."""
        super().__init__(message)
        self.status = status
        self.wait_seconds = wait_seconds
        self.body = body

    @property
    def is_throttle(self) -> bool:
        return self.status == HTTPStatus.TOO_MANY_REQUESTS

    @property
    def is_refusal(self) -> bool:
        """The server answered, and asking again soon would get the same answer."""
        return self.status is not None and self.status < 500 and self.status not in (408, 429)


class Reply(msgspec.Struct):
    status: int
    url: str
    headers: Mapping[str, str]
    body: bytes

    def link_on_site(self, href: str, asked_url: str) -> str | None:
        """Where a link in the reply leads. None if that is another site: a page must not send us elsewhere.

        `url` has lost the login of `asked_url`, so the link gets it back, unless a redirect left that site.
        """
        base, asked = URL(self.url), URL(asked_url)
        try:
            link = base.join(URL(href))
            if (link.host, link.explicit_port) != (base.host, base.explicit_port):
                return None
        except ValueError:
            return None
        if link.origin() == asked.origin():
            link = link.with_user(asked.user).with_password(asked.password)
        return str(link)


class Client:
    def __init__(self, timeout_seconds: float, user_agent: str | None = None) -> None:
        self._session = aiohttp.ClientSession(
            headers={"User-Agent": user_agent or f"burstwatch/{version('burstwatch')}"},
            timeout=aiohttp.ClientTimeout(total=timeout_seconds),
            trust_env=True,
        )

    async def aclose(self) -> None:
        await self._session.close()

    async def get(
        self, url: str, query: Query | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """A success or a 304. Raises RequestError."""
        # aiohttp would take the key along to whichever host a redirect names.
        follow = "Api-Key" not in (headers or {})
        return await self._request("GET", url, params=query, headers=headers, allow_redirects=follow)

    async def get_json(
        self,
        url: str,
        shape: type[Decoded],
        query: Query | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Decoded:
        reply = await self.get(url, query, headers)
        try:
            return msgspec.json.decode(reply.body, type=shape)
        except (ValueError, RecursionError):
            raise RequestError(
                "the reply is not the JSON that this kind of source sends", reply.status
            ) from None

    async def post(self, url: str, body: bytes, headers: Mapping[str, str]) -> None:
        # A redirect would turn it into a GET, which succeeds without delivering anything.
        reply = await self._request("POST", url, data=body, headers=headers, allow_redirects=False)
        if reply.status == HTTPStatus.NOT_MODIFIED:
            raise RequestError(f"HTTP {reply.status}", reply.status)

    async def _request(self, method: str, url: str, **options: Any) -> Reply:
        try:
            async with self._session.request(method, url, **options) as response:
                body = bytearray()
                async for chunk in response.content.iter_chunked(2**16):
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise RequestError(f"the reply is over {MAX_REPLY_BYTES // 10**6} MB")
        except TimeoutError:
            raise RequestError(f"no whole answer within {self._session.timeout.total:g} seconds") from None
        except (aiohttp.ClientError, ValueError) as error:
            raise RequestError(_connection_fault(error)) from None
        reply = Reply(response.status, str(response.url), response.headers, bytes(body))
        if reply.status >= 300 and reply.status != HTTPStatus.NOT_MODIFIED:
            hint = f": {HINTS[reply.status]}" if reply.status in HINTS else ""
            raise RequestError(
                f"HTTP {reply.status}{hint}", reply.status, asked_wait(reply), reply.body[:1000]
            )
        return reply


def _connection_fault(error: Exception) -> str:
    if isinstance(error, aiohttp.ClientSSLError):
        return "TLS failed: the site's certificate is not trusted, or it does not speak https"
    if isinstance(error, aiohttp.ClientConnectorError):
        code = error.errno or 0
        return f"cannot connect: {os.strerror(code) if code > 0 else 'no such host'}"
    return f"the request failed ({type(error).__name__})"


def asked_wait(reply: Reply) -> float:
    """Retry-After is seconds or a date. Discourse may say it in the body instead, and Reddit as a reset."""
    is_spent = reply.status == HTTPStatus.TOO_MANY_REQUESTS or reply.status < 400
    asked = reply.headers.get("Retry-After") or (reply.headers.get("X-RateLimit-Reset") if is_spent else None)
    try:
        if asked and (date := parsedate_tz(asked)):
            seconds = mktime_tz(date) - time.time()
        else:
            seconds = float(asked or msgspec.json.decode(reply.body)["extras"]["wait_seconds"])
    except (ValueError, LookupError, TypeError, OverflowError, RecursionError):
        return 0.0
    # Some sites give the reset as a Unix time.
    seconds -= time.time() if abs(seconds - time.time()) < 365 * DAY else 0
    return min(max(seconds, 0.0), DAY) if math.isfinite(seconds) else 0.0
