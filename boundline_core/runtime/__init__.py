"""One command's live objects: effects, guardians, the gate, budgets, approvals and recovery."""
