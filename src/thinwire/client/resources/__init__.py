"""The methods that a user calls: a module for each group of the API's endpoints."""
