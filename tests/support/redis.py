"""A real redis-server on a free port."""

import shutil
import socket
import subprocess

import pytest
import redis

from tests.support.commands import eventually, free_port


class RedisServer:
    def __init__(self, folder, *options):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        self.port, self._folder, self._options = free_port(), folder, options
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(port=self.port, host="127.0.0.1")

    def start(self):
        self.process = subprocess.Popen(
            [
                *("redis-server", "--port", str(self.port), "--bind", "127.0.0.1"),
                *("--dir", self._folder, "--save", "", "--appendonly", "yes"),
                *("--appendfsync", "always", *self._options),
            ],
            stdout=subprocess.DEVNULL,
        )
        eventually(self._answers)
        return self

    def _answers(self):
        try:
            with socket.create_connection(("127.0.0.1", self.port)) as connection:
                connection.sendall(b"PING\r\n")
                return connection.recv(16).startswith(b"+PONG")
        except OSError:
            return False

    def stop(self, *_):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, stop
