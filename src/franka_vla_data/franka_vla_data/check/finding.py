"""One thing that is wrong with a dataset."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Finding:
    kind: str
    """One of a few short phrases, to group by."""
    text: str
    is_error: bool = True
    """An error stops training or makes it learn something false. The rest are warnings."""
