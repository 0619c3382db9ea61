"""What the guardians that run linters and scanners have in common."""
