"""The code by which a member recognizes the terminal that asks the browser for a login."""

import base64
import hashlib

DEVICE_CODE_PATTERN = r"^[A-Z2-7]{4}(-[A-Z2-7]{4}){3}$"


def derive_device_code(secret: str) -> str:
    """Return 80 bits of the hash of `secret`, so that whoever sees the code cannot redeem it."""
    digits = base64.b32encode(hashlib.sha256(secret.encode()).digest()[:10]).decode()
    return "-".join(digits[start : start + 4] for start in range(0, len(digits), 4))
