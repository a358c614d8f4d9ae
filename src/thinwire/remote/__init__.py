"""How the commands talk to a gateway on another machine. It has no Python interface.

calls.py     one JSON answer from a gateway, or an error that says what to do
login.py     signs in, and keeps the session in a file
admin.py     calls the admin API
"""
