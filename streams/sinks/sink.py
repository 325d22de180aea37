"""What every destination has to do. Its address is a secret, so no name or error may quote it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import aclosing

import msgspec

from detection.errors import BurstwatchError
from streams.http import Client, RequestError
from streams.sinks.notification import Notification

SEND_SECONDS = 10.0


class DeliveryError(BurstwatchError):
    """Try again, after `wait_seconds` at least."""

    def __init__(self, message: str, wait_seconds: float = 0.0) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class Sink(ABC):
    name: str
    # Any message raises an alert there.
    is_pager = False
    # How often an ongoing incident's last message is sent again, if the destination may forget it.
    repeat_seconds: float | None = None

    def parts(self, notification: Notification) -> list[Notification]:
        """The notification in messages that the destination takes. Each is sent by itself."""
        return [notification]

    @abstractmethod
    async def send(self, notification: Notification) -> None:
        """One attempt, of at most SEND_SECONDS. Raises DeliveryError."""


async def post_json(url: str, body: object, headers: Mapping[str, str] | None = None) -> None:
    try:
        async with aclosing(Client(SEND_SECONDS)) as client:
            await client.post(
                url, msgspec.json.encode(body), {"Content-Type": "application/json", **(headers or {})}
            )
    except RequestError as error:
        raise DeliveryError(str(error), error.wait_seconds) from None
