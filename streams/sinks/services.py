"""Chat, mail and pagers, through Apprise."""

import asyncio
import logging
import re
import threading
from concurrent.futures import Future

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from detection.errors import BurstwatchError
from streams.sinks.notification import Notification
from streams.sinks.sink import SEND_SECONDS, DeliveryError, Sink
from streams.sinks.webhook import Webhook
from streams.sources.settings import is_web_address

_URGENCY = {"emergency": NotifyType.FAILURE, "follow-up": NotifyType.WARNING, "source": NotifyType.WARNING}
_CAUSE = re.compile(r"error=(\d{3})\b|connection error|timed out", re.IGNORECASE)

# A thread cannot be stopped, so this many of a destination's may be left waiting for replies that drip.
MAX_THREADS = 20

# Their messages quote addresses, tokens and all.
for library in "apprise", "urllib3":
    logging.getLogger(library).propagate = False


class Service:
    def __init__(self, apprise: Apprise) -> None:
        self._apprise = apprise
        self.name = str(apprise[0].service_name)
        self._threads = threading.Semaphore(MAX_THREADS)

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
        with self._apprise.notify(
            notification.text,
            notification.title,
            _URGENCY.get(notification.kind, NotifyType.INFO),
            NotifyFormat.TEXT,
        ) as result:
            if not result:
                cause = _CAUSE.search(" ".join(entry.message for entry in result.logs()))
                said = cause and (f"HTTP {cause[1]}" if cause[1] else cause[0].lower())
                raise DeliveryError(said or "the service did not take it")


def open_sink(url: str) -> Sink:
    """A web address is a webhook, unless Apprise knows it as one that Slack, Discord or the like give out."""
    # With a timeout of its own, Apprise would send from its pool of threads.
    asset = AppriseAsset(app_id="burstwatch", app_desc="burstwatch", image_url_mask="", service_timeout=0)
    apprise = Apprise(asset=asset)
    if service := Apprise.instantiate(url, asset=asset):
        apprise.add(service)
    # Apprise takes any address with /notify/ in it for its own server.
    if is_web_address(url) and (not service or service.service_name == "Apprise API"):
        return Webhook(url)
    if not service:
        scheme = re.match(r"[a-z0-9]{1,20}://", url)
        raise BurstwatchError(
            f"cannot notify {scheme[0] + '…' if scheme else 'an address with no scheme'}: "
            "it must be a webhook's https:// address, or a whole Apprise URL (see docs/notifications.md)"
        )
    return Service(apprise)
