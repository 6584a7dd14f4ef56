"""The one table of tasks. A row's modules load only when they are used."""

import pkgutil
from dataclasses import dataclass

from edge_nsvm.models.heads import Head


@dataclass(frozen=True)
class Row:
    head: str
    """The `Head` that its models hold, as `module:class`."""
    package: str
    """What trains, evaluates and teaches it. The runtime never loads this."""

    def head_class(self) -> type[Head]:
        found: type[Head] = pkgutil.resolve_name(self.head)
        return found


TASKS = {
    "classify": Row("edge_nsvm.models.heads.classify:Nsvm", "edge_nsvm.training.tasks.classify"),
    "locate": Row("edge_nsvm.models.heads.locate:Locator", "edge_nsvm.training.tasks.locate"),
    "anomaly": Row("edge_nsvm.models.heads.anomaly:Inspector", "edge_nsvm.training.tasks.anomaly"),
}
DEFAULT_TASK = "classify"
