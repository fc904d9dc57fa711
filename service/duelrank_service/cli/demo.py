"""Simulated streams: into a server of its own, or into one that is running."""

from contextlib import closing
from functools import partial
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from duelrank.errors import OptionError
from duelrank.options import BoardSettings, ViewOptions
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_service.cli.serve import Given, api_flags, kafka_flags, process_flags
from duelrank_service.cli.store import BoardFlag, TrustRedisFlag
from duelrank_service.process import stop_on_signals
from duelrank_service.settings import ApiSettings, ScheduleSettings, SettingsFile
from duelrank_service.simulation import Arena

RateFlag = Annotated[float, typer.Option(min=0.01, max=1e6, help="Events a second.")]

OPENING_EVENTS = 400  # So the demo starts with a board, though an unsettled one.


@api_flags
@process_flags
def demo(
    *,
    # Not DUELRANK_STORE: simulated events must reach a real store only on purpose.
    store: Annotated[
        str | None, typer.Option(metavar="PATH|URL", help="A store; a temporary one unless given.")
    ] = None,
    trust_redis: TrustRedisFlag = False,
    rate: RateFlag = 40,
    process: Given,
    access: Given,
) -> None:
    """Serve a live board, demo, on a simulated stream."""
    from duelrank_consumers.http import Intake
    from duelrank_service import roles
    from duelrank_service.producers import until_sent

    allowed, arena = ApiSettings.parse(access), Arena()
    with (
        TemporaryDirectory(prefix="duelrank-") as folder,
        roles.start(
            SettingsFile.read(None),
            store or f"{folder}/demo.db",
            trust_redis,
            process,
            allowed,
            readable=True,
        ) as service,
        closing(Intake(service.store)) as intake,
    ):
        if "demo" not in service.store.boards():
            service.store.create("demo", BoardSettings())
            service.store.put_view("demo", "default", ViewOptions(split="category"))

        def send(lines: bytes) -> None:
            until_sent(lambda: intake.submit("demo", lines).result(), service.stop)

        send(arena.lines(OPENING_EVENTS))
        service.add_scheduler(ScheduleSettings())
        service.add_api(allowed)
        service.roles.append(partial(arena.play, send, rate, None))
        assert service.listener is not None
        typer.echo(
            f"A live board of simulated votes is at {service.listener.url}/ (Ctrl-C stops it)"
        )
        service.run()


@kafka_flags
def simulate(
    *,
    url: Annotated[str | None, typer.Option(help="A server to post to, instead of Kafka.")] = None,
    board: BoardFlag = "demo",
    token: Annotated[
        str | None, typer.Option(envvar="DUELRANK_TOKEN", help="The server's token.")
    ] = None,
    rate: RateFlag = 100,
    events: Annotated[int | None, typer.Option(min=0, help="Stop after so many.")] = None,
    seed: Annotated[int | None, typer.Option(help="Makes the votes repeatable.")] = None,
    kafka: Given,
) -> None:
    """Send simulated events to a Kafka topic, or over HTTP."""
    from duelrank_service import logs, producers

    if not url and not kafka.keys() >= {"brokers", "topic"}:
        raise OptionError("say where to send events: --url, or --brokers and --topic")
    logs.start("info")
    with stop_on_signals() as stop:
        if url:
            producer = producers.over_http(url, board, ApiSettings(token=token).token, stop)
        else:
            producer = producers.into_kafka(KafkaSettings.parse(kafka))
        with producer as send:
            sent = Arena(seed).play(send, rate, events, stop)
    typer.echo(f"Sent {sent:,} simulated events.", err=True)
