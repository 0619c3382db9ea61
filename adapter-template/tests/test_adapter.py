"""What holds for any adapter. These tests follow the manifest, and know nothing of the sample."""

import doctest

import pytest

from template_adapter import stages


def require(host, key, name):
    if name not in host.manifest.get(key, ()):
        pytest.skip(f"{name} is not among its {key}")


def test_it_declares_a_stage(host):
    assert {"plan", "run"} & set(host.manifest["declared_stage_overrides"])


def test_it_is_ready_with_its_values(host):
    assert host.ask("preflight")["status"] == "ready"


def test_it_names_the_values_that_are_missing(host):
    required = [field["field_key"] for field in host.manifest["required_config_fields"] if field["required"]]
    assert host.ask("preflight", config_values=[])["missing_fields"] == required


def test_its_plan_succeeds_and_names_only_what_it_wrote(host):
    require(host, "declared_stage_overrides", "plan")
    answer = host.execute("plan")
    assert answer["status"] == "succeeded", answer["summary"]
    assert all((host.root / path).exists() for path in answer["produced_artifacts"])


def test_its_run_succeeds(host):
    require(host, "declared_stage_overrides", "run")
    host.execute("plan")
    answer = host.execute("run")
    assert answer["status"] == "succeeded", answer["summary"]


def test_a_rejection_does_not_end_its_run(host):
    require(host, "declared_stage_overrides", "run")
    host.execute("plan")
    host.rejections = 1
    assert host.execute("run")["status"] == "succeeded"


@pytest.mark.parametrize("stage", ["plan", "run"])
def test_with_no_worker_it_blocks_or_does_without(host, stage):
    require(host, "declared_stage_overrides", stage)
    if stage == "run":
        host.execute("plan")
    host.has_worker = False
    assert host.execute(stage)["status"] in ("blocked", "succeeded")


def test_it_finishes_after_its_stages(host):
    if not host.manifest.get("declared_finish"):
        pytest.skip("it does not declare `finish`")
    host.execute("plan")
    host.execute("run")
    assert host.ask("finish")["status"] == "succeeded"


@pytest.mark.parametrize("hook", ["stage_completed", "stage_failed"])
def test_it_hears_its_hooks(host, hook):
    require(host, "declared_hook_subscriptions", hook)
    answer = host.ask(
        "emit-hook", hook_key=hook, stage_key="run", stage_claimed=True, payload_ref="context.json"
    )
    assert answer["status"] != "failed"


def test_a_bad_request_gets_an_error_envelope(host):
    assert host.call("no-such-subcommand")["success"] is False


def test_the_examples_in_the_stages_docstrings_hold():
    assert doctest.testmod(stages).failed == 0
