"""Whether demonstrations can be learned without reading their prompts."""

import re
from collections.abc import Iterable

from franka_vla_data.description import task_code
from franka_vla_policy.learning.demonstrations import Span

_TASKS_DECIDED_BY_PROMPT = ("pick_by_name", "mobile_pick")
_OPPOSITES = (
    ("open", "close"), ("open", "closed"), ("open", "shut"), ("push", "pull"), ("left", "right"),
    ("on", "off"), ("in", "out"), ("up", "down"), ("raise", "lower"), ("stack", "unstack"),
    ("forward", "back"), ("forward", "backward"), ("clockwise", "counterclockwise"),
    ("clockwise", "anticlockwise"),
)  # fmt: skip

type _Words = tuple[str, ...]


def need_for_prompts(spans: Iterable[Span]) -> str | None:
    """Return why a policy must read the prompt to know what to do, or None if it need not.

    A simulated episode names its task, within which wordings and objects vary freely. Of any other
    episode only the prompt is known, so each prompt counts as a task of its own.
    """
    tasks: dict[str, set[_Words]] = {}
    loose: dict[_Words, str] = {}
    spans = list(spans)
    names = {*_TASKS_DECIDED_BY_PROMPT, *(span.task for span in spans if span.task)}
    coded = {f"task {task_code(name)}": name for name in names}
    for span in spans:
        words = tuple(re.findall(r"\w+", span.prompt.casefold()))
        if span.task:
            tasks.setdefault(coded.get(span.task, span.task), set()).add(words)
        else:
            loose.setdefault(words, span.prompt)
    known = set[_Words]().union(*tasks.values())
    kinds = [*tasks, *(f"{text!r:.80}" for words, text in loose.items() if words not in known)]
    if len(kinds) > 1:
        more = f" and {len(kinds) - 2} more" if kinds[2:] else ""
        return f"the episodes show different tasks ({kinds[0]}, {kinds[1]}{more})"
    for task, prompts in tasks.items():
        if task in _TASKS_DECIDED_BY_PROMPT:
            return f"in {task}, only the prompt says which object to take"
        if pair := _opposite_pair(prompts):
            first, second = (" ".join(words) for words in pair)
            return f"the episodes of {task} ask for opposites ({first!r:.80}, {second!r:.80})"
    return None


def _opposite_pair(prompts: set[_Words]) -> tuple[_Words, _Words] | None:
    """Find two prompts that differ only in a word and its opposite."""
    for words in sorted(prompts):
        for word, opposite in _OPPOSITES:
            for place in (place for place, each in enumerate(words) if each == word):
                if (other := (*words[:place], opposite, *words[place + 1 :])) in prompts:
                    return words, other
    return None
