"""Sends a file of requests, live or through batches."""
