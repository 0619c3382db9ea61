"""What each kind of reviewer looks for."""

ROLES = {
    "correctness": (
        "whether the code does what the goal asks, in the edge cases too: empty input, limits, "
        "errors, ordering and concurrency"
    ),
    "safety": (
        "what the change could break or expose: callers that rely on the old behaviour, lost data, "
        "and security holes"
    ),
    "security": (
        "security: untrusted input that reaches a shell, a query, a path or a page; missing checks of "
        "identity and permission; leaked secrets; weak cryptography"
    ),
    "tests": (
        "the tests: whether they would fail without the change, what they leave uncovered, and whether "
        "any was weakened or the code was fitted to them"
    ),
    "design": "design: needless complexity, duplication, poor names, and edits that the goal did not ask for",
    "operations": (
        "running it in production: speed and memory at scale, failure and retry, migrations, "
        "compatibility, and whether it can be rolled back"
    ),
    "exposure": (
        "what the change newly trusts or lays open: dependencies, permissions, defaults, logs, "
        "and input of unbounded size"
    ),
    "critic": "whatever would make a careful maintainer ask for another revision",
}


def focus_of(role: str) -> str:
    """Return what the role looks for. A role that is no built-in name is the operator's own words."""
    return ROLES.get(role.strip().lower(), role)
