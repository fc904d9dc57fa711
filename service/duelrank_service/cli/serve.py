"""The commands that run the service: all roles together, or one each."""

from typing import Any

from duelrank_consumers.kafka.options import TopicOptions
from duelrank_consumers.kafka.settings import KafkaSettings
from duelrank_service.cli.flags import flags
from duelrank_service.cli.store import BoardFlag, ConfigFlag, StoreFlag, TrustRedisFlag
from duelrank_service.settings import (
    ApiSettings,
    OutputSettings,
    ProcessSettings,
    ScheduleSettings,
    SettingsFile,
)

Given = dict[str, Any]

process_flags = flags("process", ProcessSettings, "Process", env=True)
api_flags = flags("access", ApiSettings, "API", env=True)
schedule_flags = flags("pace", ScheduleSettings, "Scheduler", env=True)
kafka_flags = flags("kafka", KafkaSettings, "Kafka", env=True)
reading_flags = flags("reading", TopicOptions, "Reading a topic", env=True)
output_flags = flags("output", OutputSettings, "Kafka", env=True)
_READING_ONLY = "topic", "group", "session_timeout", "accept_gap"


@reading_flags
@output_flags
@kafka_flags
@schedule_flags
@api_flags
@process_flags
def serve(
    *,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    board: BoardFlag = "",
    process: Given,
    access: Given,
    pace: Given,
    kafka: Given,
    output: Given,
    reading: Given,
) -> None:
    """Run the API, the page, a scheduler and, given a topic and a board, a consumer."""
    from duelrank_service import roles

    file = SettingsFile.read(config)
    allowed, scheduling = file.under(access, ApiSettings), file.under(pace, ScheduleSettings)
    kafka |= reading
    topic, given = file.under(output, OutputSettings).output_topic, {**file.kafka, **kafka}
    sink = roles.kafka_output(file, board, kafka, topic) if topic else None
    reads = "topic" in given or reading if sink else given
    source = roles.kafka_source(file, board, kafka) if reads else None
    with roles.start(file, store, trust_redis, process, allowed, readable=True) as service:
        service.add_scheduler(scheduling)
        service.add_api(allowed)
        if source:
            service.add_consumer(*source, alone=False)
        if sink:
            service.add_output(*sink)
        service.run()


@api_flags
@process_flags
def api(
    *,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    process: Given,
    access: Given,
) -> None:
    """Run the API and the page, on what schedulers elsewhere publish."""
    from duelrank_service import roles

    file = SettingsFile.read(config)
    allowed = file.under(access, ApiSettings)
    with roles.start(file, store, trust_redis, process, allowed) as service:
        service.add_api(allowed)
        service.run()


@schedule_flags
@process_flags
def schedule(
    *,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    process: Given,
    pace: Given,
) -> None:
    """Refit and publish boards. With --port, serve metrics and probes."""
    from duelrank_service import roles

    file = SettingsFile.read(config)
    scheduling = file.under(pace, ScheduleSettings)
    with roles.start(file, store, trust_redis, process) as service:
        service.add_scheduler(scheduling)
        service.add_probes()
        service.run()


@reading_flags
@kafka_flags
@process_flags
def consume(
    *,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    board: BoardFlag = "",
    process: Given,
    kafka: Given,
    reading: Given,
) -> None:
    """Feed a board from a Kafka topic. With --port, serve metrics and probes."""
    from duelrank_service import roles

    file = SettingsFile.read(config)
    source = roles.kafka_source(file, board, kafka | reading)
    with roles.start(file, store, trust_redis, process) as service:
        service.add_probes()
        service.add_consumer(*source, alone=True)
        service.run()


@output_flags
@flags("kafka", KafkaSettings, "Kafka", env=True, without=_READING_ONLY)
@process_flags
def follow(
    *,
    store: StoreFlag = "",
    trust_redis: TrustRedisFlag = False,
    config: ConfigFlag = None,
    board: BoardFlag = "",
    process: Given,
    kafka: Given,
    output: Given,
) -> None:
    """Write a board's heads and changed ratings to a Kafka topic. With --port, serve probes."""
    from duelrank_service import roles

    file = SettingsFile.read(config)
    sink = roles.kafka_output(file, board, kafka, file.under(output, OutputSettings).output_topic)
    with roles.start(file, store, trust_redis, process) as service:
        service.add_probes()
        service.add_output(*sink)
        service.run()
