"""What every destination has to do. Its address is a secret, so no name or error may quote it."""

from typing import Protocol

from detection.errors import BurstwatchError
from streams.sinks.notification import Notification

SEND_SECONDS = 10.0


class DeliveryError(BurstwatchError):
    """Try again, after `wait_seconds` at least."""

    def __init__(self, message: str, wait_seconds: float = 0.0) -> None:
        super().__init__(message)
        self.wait_seconds = wait_seconds


class Sink(Protocol):
    name: str

    async def send(self, notification: Notification) -> None:
        """One attempt, of at most SEND_SECONDS. Raises DeliveryError."""
