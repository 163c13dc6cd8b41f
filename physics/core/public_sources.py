"""Which buckets are read without credentials."""

import os
from typing import Any

VARIABLE = "WXAUDIT_ANONYMOUS_SOURCES"
_WITHOUT_CREDENTIALS: dict[str, dict[str, Any]] = {"s3": {"anon": True}, "gs": {"token": "anon"}}


def access_settings(uri: str, anonymous: bool = False) -> dict[str, Any]:
    """The fsspec settings that read a public address without credentials; empty for any other."""
    prefixes = (prefix.strip().rstrip("/") for prefix in os.environ.get(VARIABLE, "").split(","))
    is_listed = any(prefix and f"{uri}/".startswith(f"{prefix}/") for prefix in prefixes)
    return _WITHOUT_CREDENTIALS.get(uri.partition("://")[0], {}) if anonymous or is_listed else {}
