"""A source's requests: paced with the others on its host, and with the remedy for each known refusal."""

import time
from collections.abc import Mapping
from http import HTTPStatus

from yarl import URL

from streams.http import Client, Query, Reply, RequestError, asked_wait
from streams.sources.pacing import Pace
from streams.sources.settings import SourceSettings

# Discourse allows an address 200 requests a minute, and all its keys together 60. Lemmy allows 180.
GAP_SECONDS, KEY_GAP_SECONDS, BURST = 0.4, 1.5, 10
# Reddit allows one a minute for all its feeds, unless the address holds a user's token.
REDDIT_GAP_SECONDS = 62.0

# Advice for the user, keyed by what Discourse and Lemmy write in the body of a refusal.
_REMEDIES = {
    b"Crawler is not allowed": "the forum admits only listed user agents: ask its admin to add burstwatch to "
    "`allowed_crawler_user_agents`, or set `user_agent` to one that it lists for you, or set `api_key_env`",
    b'"not_logged_in"': "the forum needs a login: make an API key there, and set `api_key_env`",
    b'"instance_is_private"': "this Lemmy needs a login, and only public ones can be read",
}
# Older Lemmy sends this with status 400.
_RATE_LIMITED = b'"rate_limit_error"'


class AccessDenied(RequestError):
    """The site refuses all reading. The message says how to get access."""


class SourceClient(Client):
    """Caches replies until `clear_cache`, so that a throttled step need not repeat its earlier requests."""

    def __init__(self, settings: SourceSettings, paces: dict[str, Pace]) -> None:
        """`paces` are by host, and shared by all sources."""
        super().__init__(settings.timeout_seconds, settings.user_agent)
        url = URL(settings.url)
        gap = min(KEY_GAP_SECONDS if settings.key() else GAP_SECONDS, settings.interval_seconds)
        host, self._gap_seconds, self._burst = f"{url.host}:{url.explicit_port}", gap, BURST
        if settings.is_anonymous_reddit:
            host, self._gap_seconds, self._burst = "reddit", REDDIT_GAP_SECONDS, 0
        self.pace = paces.setdefault(host, Pace())
        self.pace.sources += 1
        # Hacker News needs a request for each post, and sets no limit.
        self.is_paced = settings.known_kind != "hackernews"
        self._answered_at = 0.0
        self._answers: dict[str, Reply | RequestError] = {}

    @property
    def round_seconds(self) -> float:
        """How long the host takes to answer each of its sources once."""
        return self.pace.sources * max(self._gap_seconds, self.pace.requested_wait_seconds)

    def clear_cache(self) -> None:
        self._answers.clear()

    async def get(
        self, url: str, query: Query | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        if not self.is_paced:
            return await super().get(url, query, headers)
        key = repr((url, query, "Api-Key" in (headers or {})))
        if key not in self._answers:
            async with self.pace.turn(self._answered_at, self._gap_seconds, self._burst):
                self._answers[key] = await self._ask(url, query, headers)
            self._answered_at = time.monotonic()
        if isinstance(answer := self._answers[key], RequestError):
            raise answer
        return answer

    async def _ask(
        self, url: str, query: Query | None, headers: Mapping[str, str] | None
    ) -> Reply | RequestError:
        """Returns a lasting refusal, so that it is cached, and raises a temporary failure."""
        try:
            reply = await super().get(url, query, headers)
        except RequestError as error:
            if not error.is_refusal:
                raise
            if _RATE_LIMITED in error.body:
                raise RequestError("too many requests", HTTPStatus.TOO_MANY_REQUESTS) from None
            remedy = next((words for mark, words in _REMEDIES.items() if mark in error.body), None)
            return AccessDenied(remedy, error.status) if remedy else error
        if reply.headers.get("X-RateLimit-Remaining") in ("0", "0.0"):
            # The wait is given in whole seconds, rounded down.
            self.pace.hold(wait + min(wait, 1) if (wait := asked_wait(reply)) else self._gap_seconds)
        return reply
