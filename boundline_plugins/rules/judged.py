"""A rule in plain language, which a model holds the change to."""

from typing import Any

import attrs

from boundline_core.api import Finding, Message, Request, ToolSpec
from boundline_plugins._shared import excerpts, schemas
from boundline_plugins._shared.excerpts import Material, one_line
from boundline_plugins._shared.purpose import judging_model
from boundline_plugins._shared.reading import IS_DATA, Part, read_in_parts
from boundline_plugins._shared.submissions import Unusable, once, submitted
from boundline_plugins._shared.wording import count, some
from boundline_plugins.rules.cases import Case

_INSTRUCTIONS = """\
You hold a change to one rule of its project, and to nothing else. Call submit_breaches once, with each \
place where the change breaks the rule. What was there before is no breach.
If it keeps the rule, submit an empty list.
{is_data}

# The rule

{rule}"""
_BREACH = schemas.table(
    {
        "quote": schemas.text("The line that breaks the rule, word for word."),
        "why": {**schemas.text("How it breaks the rule."), "pattern": r"\S"},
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

    def __str__(self) -> str:
        return f"The judge of the rule {self.rule} has {count(len(self.breaches), 'finding')}."


def judge(case: Case) -> tuple[Finding, ...]:
    services, model = case.services, judging_model(case.services)
    material = excerpts.of_change(case.files, services)
    system = Message(role="system", content=_INSTRUCTIONS.format(is_data=IS_DATA, rule=case.rule.judge))
    afresh = services.branch(f"try-{len(services.events('rule.undecided'))}")  # a resumed run asks anew

    def read(part: Part) -> list[Finding]:
        messages = system, Message(role="user", content=f"# The change\n\n{part}")
        request = Request(messages=messages, model=model, role="review", tools=(_TOOL,))
        shown = Material(part.excerpts)
        return submitted(afresh, request, lambda said: [_breach(each, shown) for each in said["breaches"]])

    def rule_on() -> Ruling:
        parts, unread = read_in_parts(material, system.content, services, read)
        breaches = tuple(finding for part in parts for finding in part)
        if unread and not breaches:
            raise Unusable(f"some of the change went unread: {some(unread)}")
        return Ruling(case.rule.name, breaches)

    subject = [model, case.rule.judge, material.unread, *map(str, material.excerpts)]
    try:
        return once(services, subject, Ruling, rule_on).breaches
    except Unusable as cause:
        services.record("rule.undecided", "", rule=case.rule.name)
        raise case.fault(f"{model} gave no ruling, as {cause}.") from None


def _breach(said: Any, material: Material) -> Finding:
    if not (place := material.locate(said["quote"], said.get("path"))):
        raise ValueError(f"the quotation {one_line(said['quote'])[:80]!r} is not in the change")
    path, row = place
    return Finding(
        message=one_line(said["why"]),
        path=path,
        line=row.number,
        fix=one_line(said.get("fix", "")),
        key=row.text.strip(),
    )
