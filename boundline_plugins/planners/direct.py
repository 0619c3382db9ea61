"""The `direct` planner: the goal is the one step."""

from boundline_core.api import Plan, Planner, Services, Step, Task, hookimpl


def plan(task: Task, services: Services) -> Plan:
    first_line, _, rest = task.goal.partition("\n")
    return Plan(steps=(Step(intent=f"{first_line} ..." if rest else first_line),))


@hookimpl
def boundline_planners() -> list[Planner]:
    return [Planner(name="direct", plan=plan)]
