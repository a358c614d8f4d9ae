"""A streamed reply: `reader` holds its state, and `streams` are what a user iterates."""
