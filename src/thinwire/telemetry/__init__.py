"""Prometheus metrics and OpenTelemetry spans, for the gateway and for a client without one.

metrics.py           the metrics that both have
gateway_metrics.py   those that only a gateway has
tracing.py           a span for each call
observing.py         feeds them from a client
"""

from thinwire.telemetry.observing import observer

__all__ = ["observer"]
