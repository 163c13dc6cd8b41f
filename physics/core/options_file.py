"""Reads an options file: JSON, TOML or YAML 1.2 by its extension, in UTF-8."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .errors import InputError


class RepeatedKey(ValueError):
    """A key is given twice. JSON's parsers would keep the last value and say nothing."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise RepeatedKey(f"the key {key!r} is given twice; keep one")
        mapping[key] = value
    return mapping


def parse_json(text: str | bytes) -> Any:
    """Parses JSON, and raises RepeatedKey for a key that is given twice."""
    return json.loads(text, object_pairs_hook=_without_repeats)


def _parse_yaml(text: str) -> Any:
    from ruamel.yaml import YAML
    from ruamel.yaml.constructor import DuplicateKeyError
    from ruamel.yaml.error import YAMLError

    try:
        return YAML(typ="safe", pure=True).load(text)
    except DuplicateKeyError as error:
        raise RepeatedKey(f"a key is given twice; keep one ({error.problem})") from error
    except YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


_LANGUAGES: dict[str, tuple[str, Callable[[str], Any]]] = {
    ".json": ("JSON", parse_json),
    ".toml": ("TOML", tomllib.loads),
    ".yaml": ("YAML", _parse_yaml),
    ".yml": ("YAML", _parse_yaml),
}


def read_mapping(path: Path) -> dict[str, Any]:
    """The keys and values in an options file. Raises InputError."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot read the options: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: the options are not in UTF-8; save them as UTF-8") from None
    if path.suffix.lower() not in _LANGUAGES:
        raise InputError(f"{path}: end the name in .json, .toml or .yaml, to say which it holds")
    if not text.strip():  # a failed export must not quietly drop a policy
        raise InputError(f"{path}: the file is empty; write options in it, or leave it out")
    language, parse = _LANGUAGES[path.suffix.lower()]
    try:
        given = parse(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid {language}: {error}") from None
    if not isinstance(given, dict | None):
        raise InputError(f"{path}: the options must be keys with values, such as checks or policy")
    return given or {}
