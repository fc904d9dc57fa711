"""What the API counts. Each other role declares its own metrics, in the same registry."""

from prometheus_client import Gauge

STREAM_CLIENTS = Gauge("duelrank_stream_clients", "Clients of server-sent events.")
