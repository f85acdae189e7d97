"""What every check of a dataset yields."""

from dataclasses import dataclass

UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Finding:
    """One thing that is wrong with a dataset."""

    kind: str
    """One of a few short phrases, to group by."""
    text: str
    is_error: bool = True
    """An error stops training or makes it learn something false. The rest are warnings."""
