"""A run's headline values as lines of JSON, which a history can pick and send without parsing."""

import json
import re
from collections.abc import Callable, Iterable

from wxaudit.physics.report.history.summary import Headline, Value

FIELDS = set(Headline.model_fields)


def write(values: Iterable[Value]) -> str:
    """The headlines among the values, as one line of JSON each."""
    return "\n".join(value.model_dump_json(include=FIELDS) for value in values if value.is_headline)


def read(lines: str) -> list[Headline]:
    """The headlines in lines that `write` made."""
    return [Headline.model_validate_json(line) for line in lines.split("\n") if line]


def picker(check: str | None, regime: str | None) -> Callable[[str], str]:
    """A function from lines to the JSON array of those asked for."""
    if check is None and regime is None:
        return lambda lines: "[" + lines.replace("\n", ",") + "]"

    def text(name: str | None) -> str:
        return '"[^"]*"' if name is None else re.escape(json.dumps(name, ensure_ascii=False))

    wanted = re.compile(rf'\{{"check":{text(check)},"regime":{text(regime)},.*')
    return lambda lines: "[" + ",".join(wanted.findall(lines)) + "]"
