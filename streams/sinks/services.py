"""Chat, mail and pagers, through Apprise."""

import asyncio
import logging
import re

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType

from detection.errors import BurstwatchError
from streams.sinks.notification import Notification
from streams.sinks.sink import SEND_SECONDS, DeliveryError, Sink
from streams.sinks.webhook import Webhook
from streams.sources.settings import is_web_address

_URGENCY = {"emergency": NotifyType.FAILURE, "follow-up": NotifyType.WARNING, "source": NotifyType.WARNING}
_CAUSE = re.compile(r"error=(\d{3})\b|connection error|timed out", re.IGNORECASE)

# Their messages quote addresses, tokens and all.
for library in "apprise", "urllib3":
    logging.getLogger(library).propagate = False


class Service:
    def __init__(self, apprise: Apprise) -> None:
        self._apprise = apprise
        self.name = str(apprise[0].service_name)

    async def send(self, notification: Notification) -> None:
        await asyncio.to_thread(self._send, notification)

    def _send(self, notification: Notification) -> None:
        with self._apprise.notify(
            notification.text,
            notification.title,
            _URGENCY.get(notification.kind, NotifyType.INFO),
            NotifyFormat.TEXT,
            timeout=SEND_SECONDS,
        ) as result:
            if not result:
                cause = _CAUSE.search(" ".join(entry.message for entry in result.logs()))
                said = cause and (f"HTTP {cause[1]}" if cause[1] else cause[0].lower())
                raise DeliveryError(said or "the service did not take it")


def open_sink(url: str) -> Sink:
    """A web address is a webhook, unless Apprise knows it as one that Slack, Discord or the like give out."""
    apprise = Apprise(asset=AppriseAsset(app_id="burstwatch", app_desc="burstwatch", image_url_mask=""))
    if service := Apprise.instantiate(url, asset=apprise.asset):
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
