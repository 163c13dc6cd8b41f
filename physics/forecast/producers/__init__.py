"""What is peculiar to each producer. A module here that defines PRODUCER is found by itself."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from ...formats.labelled import LabelledDataset, Variable
from ..notes import Notes
from ..quantities import Meaning


@dataclass(frozen=True)
class Producer:
    name: str
    wrote: Callable[[LabelledDataset], bool]
    names: Mapping[str, Meaning] = field(default_factory=dict)
    """Its own names, in lower case and without their levels. They win over every label."""
    adapt: Callable[[LabelledDataset, Notes], list[LabelledDataset] | None] = (
        lambda dataset, notes: None
    )
    """Brings a dataset to the CF conventions in place, or returns others that replace it."""
    amend: Callable[[Meaning, Variable, LabelledDataset], Meaning] = lambda meaning, *_: meaning
    """Corrects what was recognised."""
    is_source: bool = False
    """Its marks survive in files that others write from its data, so it is tried last."""


UNKNOWN = Producer("", lambda dataset: True)


@cache
def producers() -> tuple[Producer, ...]:
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    found = (importlib.import_module(module).PRODUCER for module in modules)
    return tuple(sorted(found, key=lambda producer: producer.is_source))


def producer_of(dataset: LabelledDataset) -> Producer:
    return next((producer for producer in producers() if producer.wrote(dataset)), UNKNOWN)
