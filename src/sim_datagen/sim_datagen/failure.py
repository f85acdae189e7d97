"""Why an attempt gave no demonstration."""

from franka_vla_core.errors import FrankaVlaError


class AttemptFailed(FrankaVlaError):
    """`reason` is one of a few short phrases, to count by; the message adds the particulars."""

    def __init__(self, reason: str, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}" if self.detail else self.reason
