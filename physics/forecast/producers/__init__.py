"""What is peculiar to each producer. Every module here that defines PRODUCER is loaded."""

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
    """A model or converter whose files need special handling. `wrote` recognises them."""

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
    """Whether others write files from its data that keep its marks. If so it is tried last."""


UNKNOWN = Producer("", lambda dataset: True)


@cache
def producers() -> tuple[Producer, ...]:
    """Every known producer, in the order in which they are tried."""
    modules = (f"{__name__}.{module.name}" for module in pkgutil.iter_modules(__path__))
    found = (importlib.import_module(module).PRODUCER for module in modules)
    return tuple(sorted(found, key=lambda producer: producer.is_source))


def producer_of(dataset: LabelledDataset) -> Producer:
    """The producer that wrote a dataset, or `UNKNOWN`."""
    return next((producer for producer in producers() if producer.wrote(dataset)), UNKNOWN)
