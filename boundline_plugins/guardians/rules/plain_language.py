"""A rule in plain language, which a model holds the change to."""

import functools
from collections.abc import Iterator
from typing import Any

import attrs

from boundline_core.api import Finding, Message, Request, ToolSpec
from boundline_plugins._shared import schemas
from boundline_plugins._shared.prompts import excerpts
from boundline_plugins._shared.prompts.excerpts import Material
from boundline_plugins._shared.prompts.long_input import IS_DATA, Part, read_in_parts
from boundline_plugins._shared.prompts.purpose import judging_model
from boundline_plugins._shared.prompts.submissions import Unusable, once, submitted, undecided
from boundline_plugins._shared.text.wording import count, gist, one_line, some
from boundline_plugins.guardians.rules.cases import Case

_INSTRUCTIONS = """\
You hold a change to one rule of its project, and to nothing else. Call submit_breaches once, with each \
place where the change breaks the rule. What was there before is no breach.
If it keeps the rule, submit an empty list.
{is_data}

# The rule

{rule}"""
_BREACH = schemas.table(
    {
        "quote": schemas.text("The added or removed line that breaks the rule, word for word."),
        "why": schemas.words("How it breaks the rule."),
    },
    {"path": schemas.text("The file, as its heading names it."), "fix": schemas.text("What to do about it.")},
)
_TOOL = ToolSpec(
    name="submit_breaches",
    description="Submit the breaches of the rule.",
    parameters=schemas.table({"breaches": {"type": "array", "items": _BREACH, "maxItems": 100}}),
)


@attrs.frozen
class Ruling:
    rule: str
    breaches: tuple[Finding, ...]
    unread: tuple[str, ...]

    def __str__(self) -> str:
        return f"The judge of the rule {self.rule} has {count(len(self.breaches), 'finding')}."


def judge(case: Case) -> Iterator[Finding]:
    """Have a model apply the rule. It is shown the paths that the rule names, even under `review.skip`."""
    services, rule, model = case.services, case.rule, judging_model(case.services)
    material = excerpts.of_change(case.files, services, skipping=rule.paths is None)
    system = Message(role="system", content=_INSTRUCTIONS.format(is_data=IS_DATA, rule=rule.judge))

    def read(part: Part) -> list[Finding]:
        messages = system, Message(role="user", content=f"# The change\n\n{part}")
        request = Request(messages=messages, model=model, role="review", tools=(_TOOL,))
        return submitted(services, request, functools.partial(_breaches, Material(part.excerpts)))

    def rule_on() -> Ruling:
        parts, unread = read_in_parts(material, system.content, services, read)
        return Ruling(rule.name, tuple(finding for part in parts for finding in part), tuple(unread))

    if material.left_out:
        message = f"The rule {rule.name} was not applied to {some(material.left_out)}."
        yield Finding(message=message, rule="left-out", severity="warning" if rule.paths else "observation")
    try:
        subject = [model, rule.judge, material.content]
        ruling = once(services, subject, Ruling, rule_on, is_whole=lambda ruling: not ruling.unread)
    except Unusable as cause:
        yield undecided(f"{model} gave no ruling on the rule {rule.name}, as {cause}.", rule.severity)
        return
    yield from ruling.breaches
    if ruling.unread:
        yield undecided(
            f"The judge of the rule {rule.name} did not read {some(ruling.unread)}.", rule.severity
        )


def _breaches(material: Material, submission: Any) -> list[Finding]:
    """Return those that quote an added or removed line. If none does, the model is asked again."""
    places = [(each, material.locate(each["quote"], each.get("path"))) for each in submission["breaches"]]
    found = [
        Finding(
            message=one_line(each["why"]),
            path=place[0],
            line=place[1].number,
            fix=one_line(each.get("fix", "")),
            key=place[1].text.strip(),
        )
        for each, place in places
        if place and place[1].sign != " "
    ]
    if places and not found:
        raise ValueError(f"{gist(places[0][0]['quote'], 80)!r} is no line that the change adds or removes")
    return found
