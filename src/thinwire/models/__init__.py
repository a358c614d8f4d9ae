"""Facts about the models, kept as data: what each accepts, what it costs, and a token estimate.

catalogue.py  reads models.toml and platforms.toml: limits and features
hosting.py    what one platform calls each model, and what it lacks
ids.py        what can be read from an id
listing.py    the catalogue, as `/v1/models` shows it
rates.py      the form of a price
prices.py     reads prices.toml, and turns a reply's usage into a cost
waivers.py    which refusals are free
tokens.py     guesses tokens from bytes
"""
