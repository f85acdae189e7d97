"""An action server whose goals end when the simulation says so."""

from collections.abc import Callable
from typing import Any

from rclpy.action import ActionServer, GoalResponse


class DeferredAction:
    def __init__(self, node: Any, kind: Any, name: str, begin: Callable[[Any], bool]) -> None:
        """`begin` starts a goal's work and tells whether it accepts the goal."""
        self._kind = kind
        self._handle: Any = None
        self._server = ActionServer(
            node,
            kind,
            name,
            execute_callback=lambda _: None,
            goal_callback=lambda goal: GoalResponse.ACCEPT if begin(goal) else GoalResponse.REJECT,
            handle_accepted_callback=self._adopt,
        )

    def end(self, succeeded: bool, **result: object) -> None:
        """End the goal in progress, if there is one."""

        def conclude(handle: Any) -> Any:
            (handle.succeed if succeeded else handle.abort)()
            return self._kind.Result(**result)

        if self._handle is not None:
            self._handle.execute(conclude)
            self._handle = None

    def _adopt(self, handle: Any) -> None:
        self._handle = handle
