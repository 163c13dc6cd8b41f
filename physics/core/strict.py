"""The base of every options model: what is not understood is refused, with a suggestion."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ConfigDict, model_validator


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """The message for an unknown name, which offers the nearest valid one or all of them."""
    choices = sorted(valid)
    nearest = get_close_matches(name.lower(), choices, n=1)
    cure = f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(choices)}"
    return f"unknown {what} {name!r}; {cure}"


class StrictModel(BaseModel):
    """An immutable model that refuses unknown keys, NaN, and booleans in place of numbers."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key, value in given.items():
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", str(key), cls.model_fields))
                # YAML reads `on` and `no` as booleans, which would pass for the numbers 1 and 0.
                kind = cls.model_fields[key].annotation
                if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
                    raise ValueError(f"{key}: give a number or a name, not {value}")
        return given
