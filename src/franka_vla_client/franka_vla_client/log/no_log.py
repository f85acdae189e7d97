"""Running without a log, for simulated trials by the hundred: it is a third of their cost."""

from franka_vla_client.log.run_log import RunLog
from franka_vla_client.log.summary import RunResult, RunSetup, RunSummary
from franka_vla_core.rig import Rig


class NoLog(RunLog):
    """Writes nothing, so its summary has the result and no figures."""

    def __init__(self, rig: Rig, setup: RunSetup) -> None:
        self._rig, self._setup = rig, setup

    def _discard(self, *_values: object, **_fields: object) -> None:
        pass

    state = command = reference = goal = rejected_goal = chunk = images = event = _discard

    def finish(self, result: RunResult) -> RunSummary:
        return RunSummary(
            setup=self._setup,
            result=result,
            arm_model=self._rig.arm.model,
            limit_scale=self._rig.motion.limit_scale,
        )
