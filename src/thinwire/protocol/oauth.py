"""The OAuth grant types that a gateway and its clients have in common."""

from typing import Final

DEVICE_GRANT: Final = "urn:ietf:params:oauth:grant-type:device_code"
JWT_GRANT: Final = "urn:ietf:params:oauth:grant-type:jwt-bearer"
