"""From a destination's address to its sink."""

import re

from apprise import Apprise, AppriseAsset
from yarl import URL

from detection.errors import BurstwatchError
from streams.sinks.pagers import Alertmanager, Opsgenie, PagerDuty
from streams.sinks.plugins import AppriseSink
from streams.sinks.sink import Sink
from streams.sinks.webhook import Mattermost, Webhook
from streams.sources.settings import is_web_address

# Apprise does not know the hosts of Discord's test builds, or a version in the path.
_DISCORD = re.compile(r"\Ahttps://(?:ptb\.|canary\.)?discord(?:app)?\.com/api(?:/v\d+)?/", re.IGNORECASE)
_MATTERMOST = re.compile(r"/hooks/[a-z0-9]{26}/?\Z")


def open_sink(url: str) -> Sink:
    """A web address is a webhook, unless it is one that Slack, Discord, Alertmanager or the like give out."""
    # With a timeout of its own, Apprise would send from its pool of threads.
    asset = AppriseAsset(app_id="burstwatch", app_desc="burstwatch", image_url_mask="", service_timeout=0)
    plugin = Apprise.instantiate(_DISCORD.sub("https://discord.com/api/", url), asset=asset)
    # Apprise takes any address with /notify/ in it for its own server.
    if is_web_address(url) and (not plugin or plugin.service_name == "Apprise API"):
        path = URL(url).path
        if path.endswith(Alertmanager.PATH):
            return Alertmanager(url)
        return Mattermost(url) if _MATTERMOST.search(path) else Webhook(url)
    if not plugin:
        scheme = re.match(r"[a-z0-9]{1,20}://", url)
        raise BurstwatchError(
            f"cannot notify {scheme[0] + '…' if scheme else 'an address with no scheme'}: "
            "it must be a webhook's https:// address, or a whole Apprise URL (see docs/notifications.md)"
        )
    if plugin.service_name == "Pager Duty":
        return PagerDuty(plugin)
    return Opsgenie(plugin, url) if plugin.service_name in ("Opsgenie", "Jira") else AppriseSink(plugin)
