"""What the rules and the linters share: rule files, and the findings of outside tools."""
