import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from burstwatch.options.settings import producer_address, report_option, settings_options

if TYPE_CHECKING:
    from burstwatch.settings import Settings


@click.command()
@click.option("--serve", is_flag=True, help="Play it live, with the web page.")
@click.option("--feed", is_flag=True, help="Play it live into Kafka, for workers.")
@click.option("--posts", is_flag=True, help="Only print its posts, as lines of JSON.")
@report_option
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Another seed writes other chatter.")
@settings_options("listen", "kafka", "prefix")
def demo(serve: bool, feed: bool, posts: bool, report: Path | None, seed: int, settings: "Settings") -> None:
    """Play a generated forum through the pipeline.

    Five stories are planted in four weeks of chatter: an outage, a festival that turns into an emergency,
    a launch that becomes a lasting subject, and two that pass.
    """
    if serve + feed + posts + bool(report) > 1:
        raise click.UsageError("choose one of --serve, --feed, --posts and --report")

    from burstwatch.demo import playing
    from burstwatch.runtime import exiting, logs
    from streams.codec import encode_record

    if serve or feed:
        logs.log_to_stderr(settings)
    if posts:
        sys.stdout.buffer.writelines(encode_record(post) + b"\n" for post in playing.finished_forum(seed))
    elif serve:
        exiting.run(playing.play_with_page(seed, settings))
    elif feed:
        exiting.run(playing.feed_kafka(seed, settings, producer_address(settings)))
    else:
        playing.play_at_once(seed, report)
