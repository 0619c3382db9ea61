"""Which proxy a provider's address is reached through."""

import os
from unittest import mock

import pytest
from asking import closed_port
from support import EDIT, FINISH, GREP, run_model

from boundline_core.api import BoundlineError
from boundline_plugins._shared.providers.proxies import proxy_for

SOCKS = "socks5://proxy.invalid:1080"


def chosen(address, **variables):
    with mock.patch.dict(os.environ, variables, clear=True):
        proxy = proxy_for(address)
    return proxy and str(proxy.url)


@pytest.mark.parametrize(
    ("address", "exempt", "is_direct"),
    [
        ("https://api.corp.invalid/v1", "", False),
        ("https://api.corp.invalid/v1", "*", True),
        ("https://api.corp.invalid/v1", "other.invalid, Corp.invalid", True),
        ("https://api.corp.invalid/v1", ".corp.invalid", True),
        ("https://api.corp.invalid/v1", "*.corp.invalid", True),
        ("https://api.corp.invalid/v1", "orp.invalid", False),
        ("https://api.corp.invalid:8443", "api.corp.invalid:8443", True),
        ("https://api.corp.invalid:8443", "api.corp.invalid:80", False),
        ("http://192.0.2.7:8000", "192.0.2.0/24", True),
        ("http://192.0.2.7:8000", "192.0.2.7:8000", True),
        ("http://192.0.2.7:8000", "192.0.2.70", False),
        ("http://[::1]:8000", "", True),
        ("http://localhost:8000", "", True),
    ],
)
def test_no_proxy_exempts(address, exempt, is_direct):
    assert chosen(address, ALL_PROXY=SOCKS, NO_PROXY=exempt) == (None if is_direct else SOCKS)


def test_the_proxy_for_a_scheme_wins():
    proxy = chosen("https://api.invalid", HTTPS_PROXY="web.invalid:3128", ALL_PROXY="socks4://old.invalid")
    assert proxy == "http://web.invalid:3128"


def test_an_unusable_proxy_is_named_without_its_password():
    with pytest.raises(BoundlineError, match="ALL_PROXY is not") as caught:
        chosen("https://api.invalid", ALL_PROXY="socks4://me:dummy-password@old.invalid")
    assert "dummy-password" not in str(caught.value)


def test_an_unusable_proxy_does_not_stop_a_run_that_is_exempt_from_it(calc, model):
    calc.env["ALL_PROXY"] = f"socks4://127.0.0.1:{closed_port()}"
    model.replies = [[EDIT, FINISH]]
    assert run_model(calc, check=GREP).exit_code == 0
