"""The variables that Codex is to hand to the server. Unless they are named, it hands on almost none."""

import contextlib
import re
from pathlib import Path

from boundline_core.api import BoundlineError, Workspace

_BOUNDLINE = """
    BOUNDLINE_TAG_AGENT CI XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME
"""
_TOOLCHAINS = """
    VIRTUAL_ENV CONDA_PREFIX PYTHONPATH PYENV_VERSION PYTEST_ADDOPTS DJANGO_SETTINGS_MODULE
    UV_PROJECT_ENVIRONMENT UV_CACHE_DIR UV_PYTHON
    JAVA_HOME JAVA_TOOL_OPTIONS MAVEN_OPTS GRADLE_USER_HOME ANDROID_HOME DOTNET_ROOT
    GOROOT GOPATH GOFLAGS GOCACHE GOMODCACHE GOPROXY GOPRIVATE GOTOOLCHAIN CGO_ENABLED
    CARGO_HOME CARGO_TARGET_DIR RUSTUP_HOME RUSTUP_TOOLCHAIN RUSTFLAGS
    NODE_ENV NODE_OPTIONS NODE_PATH NVM_DIR VOLTA_HOME PNPM_HOME GEM_HOME GEM_PATH BUNDLE_GEMFILE
    CC CXX CFLAGS LDFLAGS LD_LIBRARY_PATH PKG_CONFIG_PATH SDKROOT DOCKER_HOST DATABASE_URL
"""
_NETWORK = """
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy
    SSL_CERT_FILE REQUESTS_CA_BUNDLE NODE_EXTRA_CA_CERTS
"""


def for_server(root: Path) -> list[str]:
    """The usual variables of toolchains, and those that the workspace's checks name."""
    names = f"{_BOUNDLINE} {_TOOLCHAINS} {_NETWORK}".split()
    with contextlib.suppress(BoundlineError):  # a broken configuration is reported where it is used
        settings = Workspace(root).rules().settings
        names += settings.pass_env
        for check in settings.checks:
            names += check.pass_env
            names += re.findall(r"\$\{?([A-Z_][A-Z\d_]*)", f"{check.prepare or ''} {check.command}")
    return list(dict.fromkeys(names))
