"""Which kinds a stage may draw from, and what becomes of one that turns out to be of no use."""

import logging
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from numpy.random import Generator

from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_sim.grasping.search import with_grasps
from franka_vla_sim.objects.item import Item, Kind
from franka_vla_sim.objects.library.catalogue import LibraryObject
from franka_vla_sim.objects.user_objects import UserKind, mesh_item

_logger = logging.getLogger(__name__)
_MAX_NAMES_SHOWN = 100


def to_grasp(kinds: Sequence[Kind]) -> list[Kind]:
    return [kind for kind in kinds if not isinstance(kind, UserKind) or kind.entry.graspable]


def called(words: str, kinds: Sequence[Kind]) -> list[Kind]:
    """Return the kinds whose noun or family has all of these words, in singular or plural."""
    found = [k for k in kinds if any(_stems(words) <= _stems(name) for name in _names(k))]
    if not found or not words.strip():
        known = sorted({name for kind in kinds for name in _names(kind)})
        more = len(known) - _MAX_NAMES_SHOWN
        raise InputError(
            f"The task asks for a '{words}', and this set of objects has none. Add one with "
            f"--user-objects, or ask for one of {', '.join(known[:_MAX_NAMES_SHOWN])}"
            + (f" and {more} more." if more > 0 else ".")
        )
    return found


def usable(
    kind: Kind, random: Generator, rig: Rig | None, suits: Callable[[Item], bool] = lambda _: True
) -> Item | None:
    """Return an item if it suits, and if the gripper of any rig that is given can hold it."""
    found = _item_or_refusal(kind, random, None)
    if isinstance(found, Item):
        if not suits(found):
            return None
        found = _item_or_refusal(kind, random, rig, found)
    if isinstance(found, Item):
        return found
    if isinstance(kind, UserKind):
        _warn_once(f"Left out: {found}")
    return None


def require_usable(kinds: Sequence[Kind], rig: Rig) -> None:
    """Raise if a file that the user lists by name is bad, or if no object of theirs can be held."""
    users = list(dict.fromkeys(kind for kind in kinds if isinstance(kind, UserKind)))
    for kind in users:
        if kind.entry.required:
            mesh_item(kind.entry)
    refusals = []
    for each in to_grasp(users):
        if not isinstance(found := _item_or_refusal(each, np.random.default_rng(0), rig), str):
            return
        refusals.append(found)
    if refusals:
        others = f" The other {len(refusals) - 1} cannot be used either." if refusals[1:] else ""
        raise InputError(refusals[0] + others)


def _item_or_refusal(
    kind: Kind, random: Generator, rig: Rig | None, drawn: Item | None = None
) -> Item | str:
    try:
        item = drawn or kind(random)
    except InputError as error:
        if isinstance(kind, UserKind) and not kind.entry.required:
            return str(error)
        raise
    if rig is None or not (item := with_grasps(item, rig)).why_ungraspable:
        return item
    file = f" ({kind.entry.mesh})" if isinstance(kind, UserKind) else ""
    return (
        f"No grasp holds '{item.noun}'{file}: {item.why_ungraspable}. Check its units, up and "
        "mass_kg, or give it 'graspable: false' if it is only to put things on."
    )


def _names(kind: Kind) -> list[str]:
    if isinstance(kind, UserKind):
        return list(filter(None, (kind.entry.name, kind.entry.kind)))
    if isinstance(kind, LibraryObject):
        return list(filter(None, (kind.noun, kind.family)))
    return _built_in_names(kind)


@cache
def _built_in_names(kind: Kind) -> list[str]:
    item = kind(np.random.default_rng(0))
    return list(filter(None, (item.noun, item.family)))


def _stems(words: str) -> set[str]:
    return {word.removesuffix("s").removesuffix("e") for word in words.lower().split()}


@cache
def _warn_once(message: str) -> None:
    _logger.warning(message)
