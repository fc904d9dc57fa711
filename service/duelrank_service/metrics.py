"""What the API counts, and all metrics in one list. Each other role declares its own."""

from prometheus_client import REGISTRY, CollectorRegistry, Gauge, Metric, disable_created_metrics

disable_created_metrics()  # type: ignore[no-untyped-call]

STREAM_CLIENTS = Gauge("duelrank_stream_clients", "Clients of server-sent events.")

WORKERS = CollectorRegistry()  # what worker processes report


def gather() -> list[Metric]:
    """Each series once, though two workers may report a board that is changing hands. May block."""
    families: dict[str, Metric] = {}
    for family in (*REGISTRY.collect(), *WORKERS.collect()):
        if (first := families.setdefault(family.name, family)) is not family:
            samples = (*first.samples, *family.samples)
            first.samples = [*{(s.name, *s.labels.items()): s for s in samples}.values()]
    return list(families.values())
