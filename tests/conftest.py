import hypothesis
import pytest
from support import CALC, KEY, ScriptedModel

hypothesis.settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=150
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture
def project(project):
    project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # ours would only slow the project's pytest down
    return project


@pytest.fixture
def calc(project):
    """A committed project with one passing test and one failing."""
    project.write(CALC)
    project.commit()
    return project


@pytest.fixture
def model(project):
    with ScriptedModel() as server:
        project.env.update(OPENAI_BASE_URL=f"http://127.0.0.1:{server.server_port}/v1", OPENAI_API_KEY=KEY)
        yield server
        server.shutdown()
