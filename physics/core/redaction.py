"""Keeps the passwords and signatures of addresses out of whatever is shown, logged or sent."""

import re
from typing import Any

_ADDRESS = re.compile(r"(https?)?://(?:[^/\s?#]*@)?(\S*)", re.IGNORECASE)
_PUNCTUATION = ".,:;'\")"  # at the end of an address, it belongs to the sentence


def _without_credentials(address: re.Match[str]) -> str:
    web_scheme, rest = address[1] or "", address[2]
    if web_scheme and "?" in rest:  # on S3 and GCS, `?` is a wildcard
        rest = rest.partition("?")[0] + rest[len(rest.rstrip(_PUNCTUATION)) :]
    return f"{web_scheme}://{rest}"


def redact(value: Any) -> Any:
    """Text, or nested lists and mappings of it, without the credentials of any address in it."""
    if isinstance(value, str):
        return _ADDRESS.sub(_without_credentials, value)
    if isinstance(value, dict):
        return {key: redact(item) for key, item in value.items()}
    return [redact(item) for item in value] if isinstance(value, list) else value
