"""Chat, mail and the less common pagers, through Apprise."""

import asyncio
import logging
import re
import threading
from concurrent.futures import Future
from copy import copy
from typing import Any

from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode

from streams.sinks.lengths import split
from streams.sinks.notification import Notification
from streams.sinks.sink import SEND_SECONDS, DeliveryError, Sink

_URGENCY = {
    **dict.fromkeys(("emergency", "escalated"), NotifyType.FAILURE),
    **dict.fromkeys(("follow-up", "source"), NotifyType.WARNING),
    **dict.fromkeys(("dismissed", "resolved"), NotifyType.SUCCESS),
}
# What Apprise's pagers call an alert's key. With the action "map", a success resolves that alert.
_KEYS = "dedup", "external_id", "entity_id"
_CAUSE = re.compile(r"error=(\d{3})\b|connection error|timed out", re.IGNORECASE)

# A thread cannot be stopped, so this many of a destination's may be left waiting for very slow replies.
MAX_THREADS = 20

# Their messages quote addresses, tokens and all.
for library in "apprise", "urllib3":
    logging.getLogger(library).propagate = False


class AppriseSink(Sink):
    def __init__(self, plugin: Any) -> None:
        self.name = str(plugin.service_name)
        self._plugin = plugin
        self._key = next((key for key in _KEYS if hasattr(plugin, key) and hasattr(plugin, "action")), None)
        self.is_pager = bool(self._key)
        self._threads = threading.Semaphore(MAX_THREADS)
        if self.name == "Slack":
            _add_previews(plugin)

    def parts(self, notification: Notification) -> list[Notification]:
        plugin = self._plugin
        # The address may ask Apprise to cut or split.
        if plugin.overflow_mode != OverflowMode.UPSTREAM:
            return [notification]
        return split(notification, plugin.body_maxlen, plugin.title_maxlen, is_one=bool(self._key))

    async def send(self, notification: Notification) -> None:
        """In a daemon thread of its own. One of a pool would hold up the exit, and other destinations."""
        if not self._threads.acquire(blocking=False):
            raise DeliveryError(f"it is still answering {MAX_THREADS} earlier attempts")
        outcome: Future[None] = Future()
        outcome.set_running_or_notify_cancel()
        threading.Thread(target=self._attempt, args=(notification, outcome), daemon=True).start()
        try:
            async with asyncio.timeout(SEND_SECONDS):
                await asyncio.wrap_future(outcome)
        except TimeoutError:
            raise DeliveryError(f"no whole answer within {SEND_SECONDS:g} seconds") from None

    def _attempt(self, notification: Notification, outcome: Future[None]) -> None:
        try:
            self._send(notification)
        except Exception as error:
            outcome.set_exception(error)
        else:
            outcome.set_result(None)
        finally:
            self._threads.release()

    def _send(self, notification: Notification) -> None:
        plugin = self._plugin
        if self._key:
            plugin = copy(plugin)
            plugin.action = "map"
            setattr(plugin, self._key, notification.key)
        with Apprise(plugin, asset=plugin.asset).notify(
            notification.text,
            notification.title,
            _URGENCY.get(notification.kind, NotifyType.INFO),
            NotifyFormat.TEXT,
        ) as result:
            if not result:
                cause = _CAUSE.search(" ".join(entry.message for entry in result.logs()))
                said = cause and (f"HTTP {cause[1]}" if cause[1] else cause[0].lower())
                raise DeliveryError(said or "the service did not take it")


def _add_previews(slack: Any) -> None:
    """Apprise puts all in an attachment, of which a push notification shows only the `fallback`."""
    send = slack._send

    def send_with_preview(url: str, payload: dict[str, Any], *args: Any, **options: Any) -> Any:
        for attachment in payload.get("attachments", ()):
            headers = (
                block["text"]["text"] for block in attachment.get("blocks", ()) if block["type"] == "header"
            )
            attachment.setdefault("fallback", attachment.get("title") or next(headers, "burstwatch"))
        return send(url, payload, *args, **options)

    slack._send = send_with_preview
