"""Python functions as tools, and the loop that runs them for the model."""
