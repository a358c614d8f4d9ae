"""Prometheus metrics and OpenTelemetry spans, for the gateway and for a client without one."""

from thinwire.telemetry.observing import observer

__all__ = ["observer"]
