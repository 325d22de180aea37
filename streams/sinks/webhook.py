"""Posts each notification as JSON."""

from contextlib import aclosing

import msgspec
from yarl import URL

from streams.http import Client, RequestError
from streams.sinks.notification import Notification
from streams.sinks.sink import SEND_SECONDS, DeliveryError


class Webhook:
    def __init__(self, url: str) -> None:
        self._url = url
        self.name = f"the webhook at {URL(url).host}"

    async def send(self, notification: Notification) -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": notification.id}
        try:
            async with aclosing(Client(SEND_SECONDS)) as client:
                await client.post(self._url, msgspec.json.encode(notification), headers)
        except RequestError as error:
            raise DeliveryError(str(error), error.wait_seconds) from None
