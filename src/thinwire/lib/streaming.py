"""Streams and their events."""

from thinwire.client.dropin.streaming import *  # noqa: F403
