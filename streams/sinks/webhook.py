"""Posts each notification as JSON."""

from msgspec.structs import replace
from yarl import URL

from streams.sinks.lengths import split
from streams.sinks.notification import Notification
from streams.sinks.sink import Sink, post_json


class Webhook(Sink):
    def __init__(self, url: str) -> None:
        self._url = url
        self.name = f"the webhook at {URL(url).host}"

    async def send(self, notification: Notification) -> None:
        await post_json(self._url, notification, {"Idempotency-Key": notification.id})


class Mattermost(Webhook):
    """It shows only `text`. The other fields stay, since a webhook of the user's may have such an address."""

    MAX_LENGTH = 16_383

    def __init__(self, url: str) -> None:
        super().__init__(url)
        self.name = f"Mattermost at {URL(url).host}"

    def parts(self, notification: Notification) -> list[Notification]:
        return split(notification, self.MAX_LENGTH, is_one=True)

    async def send(self, notification: Notification) -> None:
        await super().send(replace(notification, text=f"{notification.title}\n{notification.text}"))
