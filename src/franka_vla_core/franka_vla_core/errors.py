"""Errors whose message is written for the user: it names the cause and the remedy."""


class FrankaVlaError(Exception):
    """Printed by every command as one message, without a traceback."""


class InputError(FrankaVlaError):
    """A file, an option or the installation is not as it must be."""


class Fault(FrankaVlaError):
    """The run must end. The controller still plays its goal, so the arm is braked."""


class PathBlocked(Fault):
    """A path would hit the table or the arm, or leave the workspace. None of it was sent."""


class GoalRejected(Fault):
    """The controller refused a goal and still plays the one before it."""


class ControlLost(Fault):
    """The controller may no longer play the last accepted goal, so nothing more is sent.

    Raised after a reflex, a user stop, an aborted goal, or a goal that was never answered.
    """
