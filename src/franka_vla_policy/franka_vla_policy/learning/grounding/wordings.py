"""Other English wordings of a prompt, so that a small network does not learn a few by heart."""

import re

from numpy.random import Generator

_VERB = r"(?:^|(?<=\band )|(?<=\bthen ))"
_SAME_MEANING = (
    (rf"{_VERB}(?:put|place)\b", ("put", "place", "set", "lay", "leave")),
    (rf"{_VERB}(?:pick up|grab)\b", ("pick up", "grab", "lift", "get", "grasp", "fetch")),
    (rf"{_VERB}move\b", ("move", "bring", "carry", "transfer")),
    (rf"{_VERB}close\b", ("close", "shut")),
    (rf"{_VERB}open\b", ("open", "open up", "pull open")),
    (r"(?<=\w )onto\b", ("onto", "on to", "over to", "on top of")),
    (r"\band\b(?= (?:put|place|set|slide))", ("and", "and then", ", then")),
)
_THING = r"((?:(?!\b(?:and|then|in|into|on|onto|to|of|from|with)\b)[\w -])+)"
_PUTTING = re.compile(rf"(?:put|place|move) the {_THING} (?:on|onto) the {_THING}")
_OTHER_ORDERS = (
    "on the {1}, put the {0}", "the {0} goes on the {1}", "the {1} needs the {0}",
    "the {0} belongs on the {1}", "make the {0} lie on the {1}", "{0} on {1}",
    "take a {0} over to a {1}", "there is a {0}. Drop it on the {1}", "give the {1} the {0}",
)  # fmt: skip
_FRAMES = (
    "{}", "{}", "{}.", "please {}", "{}, please", "can you {}?", "now {}", "robot, {}",
    "I want you to {}", "go and {}!", "{} for me", "carefully {}", "your task is to {}.",
)  # fmt: skip
_TAKING = (
    "pick up the {} and put it down", "put the {} on the plate", "move the {} onto the tray",
    "grab the {}", "take the {}", "place the {} on the {colour} tray", "get me that {}",
    "on the {colour} plate, put the {}", "the {} goes on the {colour} plate",
    "the {colour} tray needs the {}", "pick the {} up and drop it on the {colour} plate",
)  # fmt: skip
_COLOURS = ("red", "yellow", "green", "blue", "purple")


def reworded(prompt: str, random: Generator) -> str:
    if (putting := _PUTTING.fullmatch(prompt)) and random.random() < 0.5:
        prompt = str(random.choice(_OTHER_ORDERS)).format(*putting.groups())
    for pattern, words in _SAME_MEANING:
        prompt = re.sub(pattern, str(random.choice(words)), prompt)
    return str(random.choice(_FRAMES)).format(prompt)


def taking(thing: str, random: Generator) -> str:
    """Return an instruction in which the gripper is first to close on this thing."""
    return str(random.choice(_TAKING)).format(thing, colour=random.choice(_COLOURS))


def takes_sides(prompt: str) -> bool:
    """Return whether a prompt would be untrue of a mirrored picture."""
    return bool(re.search("left|right|clockwise", prompt, re.IGNORECASE))
