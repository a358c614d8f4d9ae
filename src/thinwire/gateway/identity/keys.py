"""Authentication by a secret whose hash is in the config file."""

import hashlib

from thinwire.gateway.config.service_key import ServiceKey
from thinwire.gateway.config.watcher import ConfigWatcher


async def find_key(secret: bytes, watcher: ConfigWatcher) -> ServiceKey | None:
    digest = hashlib.sha256(secret).digest()
    if digest not in watcher.current.keys_by_hash:
        await watcher.refresh()  # the key may have been added to the file a moment ago
    return watcher.current.keys_by_hash.get(digest)
