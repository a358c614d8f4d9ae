"""Facts about the models, kept as data: what each accepts, what it costs, and a token estimate.

catalogue.py  reads models.toml: limits and features
prices.py     reads prices.toml, and turns a reply's usage into a cost
tokens.py     guesses tokens from bytes
"""
