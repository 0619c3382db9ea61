"""A policy for the benchmarks to run under."""

CONFIG = """\
max_waiver_days = 90
locked = ["allow_old_failures", "require", "guardians.ruff", "guardians.bandit"]
"""


def extend_policy(project):
    """Install the scaffold's policy, with locks on the guardians that are timed, and extend it."""
    project.boundline("guardian", "new", "acme", "--policy", f"--workspace={project.home}")
    (project.home / "acme/acme_policy/policy/config.toml").write_text(CONFIG)
    project.install_package(project.home / "acme")
    (project.root / ".boundline").mkdir(exist_ok=True)
    with (project.root / ".boundline/config.toml").open("a") as config:
        config.write('\nextends = ["acme"]\n')
