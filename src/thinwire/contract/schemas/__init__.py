"""JSON Schemas of tools and output formats: what is wrong with one, and how to rewrite it."""
