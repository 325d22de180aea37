from typing import TYPE_CHECKING

import click

from burstwatch.options.settings import settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.command()
@settings_options(
    "kafka", "redis", "prefix", "listen", "notify", "method", "follow", "model", "detector_model"
)
def worker(settings: "Settings") -> None:
    """Run the agents on Kafka and Redis.

    Start as many workers as you need: they share the boards. SIGTERM makes one finish its batch and exit.
    """
    from burstwatch.runtime import exiting, logs
    from burstwatch.runtime.running import clustered, serve

    async def work() -> None:
        async with clustered(settings) as pipeline:
            await serve(pipeline, settings)

    logs.log_to_stderr(settings)
    exiting.run(work())
