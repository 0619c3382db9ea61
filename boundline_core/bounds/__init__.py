"""The limits that no repository can switch off: budgets, consent, trust and redaction."""
