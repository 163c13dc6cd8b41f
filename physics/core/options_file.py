"""Reads an options file as people save it: JSON, TOML or YAML, in any Unicode encoding."""

import codecs
import json
import re
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from wxaudit.physics.core.errors import InputError

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}


def _without_repeats(pairs: Iterable[tuple[Any, Any]]) -> dict[Any, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise ValueError(f"the key {key!r} is given twice; keep one")
        mapping[key] = value
    return mapping


def _json(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_without_repeats)


def _yaml(text: str) -> Any:
    import yaml

    class Loader(yaml.SafeLoader):
        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
            _without_repeats((str(key.value), None) for key, _ in node.value)
            return super().construct_mapping(node, deep)

    try:
        return yaml.load(text, Loader)
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


_PARSERS: dict[str, Callable[[str], Any]] = {"JSON": _json, "TOML": tomllib.loads, "YAML": _yaml}
_SUFFIXES = {".json": "JSON", ".toml": "TOML", ".yaml": "YAML", ".yml": "YAML"}


def _decode(raw: bytes) -> str:
    encoding = next((name for mark, name in _MARKS.items() if raw.startswith(mark)), "utf-8-sig")
    try:
        text = raw.decode(encoding)
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    return re.sub(r"\r\n?", "\n", text).rstrip("\x1a")


def _language(path: Path, text: str) -> str:
    if known := _SUFFIXES.get(path.suffix.lower()):
        return known
    if text.lstrip().startswith("{"):
        return "JSON"
    return "TOML" if re.search(r"^\s*(\[|[\w.\"]+\s*=)", text, re.MULTILINE) else "YAML"


def read_mapping(path: Path) -> dict[str, Any]:
    try:
        text = _decode(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot read the options: {error.strerror}") from None
    if not text.strip():  # a failed export must not quietly drop a policy
        raise InputError(f"{path}: the file is empty; write options in it, or leave it out")
    language = _language(path, text)
    try:
        given = _PARSERS[language](text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid {language}: {error}") from None
    if not isinstance(given, dict | None):
        raise InputError(f"{path}: the options must be keys with values, such as checks or policy")
    return given or {}
