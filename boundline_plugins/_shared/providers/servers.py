"""Where a provider's server is, and its key. Neither ever comes from a workspace."""

import os
import re
from pathlib import Path
from urllib.parse import urlsplit

import attrs

from boundline_core.api import BoundlineError, Credentials, Services
from boundline_plugins._shared import extras
from boundline_plugins._shared.providers.errors import ANOTHER_MODEL
from boundline_plugins._shared.secrets import keys

_ADDRESS = re.compile(r"https?://([^\s/@]+@)?([\w.-]+|\[[\da-fA-F:.]+\])(:(?P<port>\d{1,5}))?([/?][!-~]*)?")


@attrs.frozen(kw_only=True)
class Server:
    """An address and a key, with the advice to give when they fail."""

    address: str
    key: str = attrs.field(default="none", repr=False)  # never empty, or an SDK would go looking for one
    key_variable: str | None = None
    if_refused: str = "boundline run"
    if_down: str = "boundline run"
    if_unknown: str = ANOTHER_MODEL

    @property
    def base(self) -> str:
        """The address that paths are added to. `exchanges.http` puts its query back."""
        return self.address.partition("?")[0].rstrip("/")

    def __str__(self) -> str:
        return urlsplit(self.address).netloc.rpartition("@")[2]


@attrs.frozen(kw_only=True)
class Vendor:
    """A hosted service, for which any compatible address may stand in."""

    name: str
    key_variable: str
    address_variable: str
    address: str
    extra: str | None = None  # that has its SDK

    def ready(self, model: str, root: Path) -> None:
        self._require_sdk()
        self._server(model, keys.find(self.key_variable))

    def connect(self, model: str | None, services: Services) -> Server:
        self._require_sdk()
        return self._server(model, services.get(Credentials).get(self.key_variable))

    def _require_sdk(self) -> None:
        if self.extra:
            extras.require(self.extra, f"The provider {self.name}")

    def _server(self, model: str | None, key: str | None) -> Server:
        address = os.environ.get(self.address_variable, "").strip().rstrip("/") or self.address
        exported = keys.exported_as(self.key_variable)
        new_key = f"export {exported}=KEY" if exported else f"boundline models auth login {self.name}"
        if not key and address == self.address:
            raise BoundlineError(
                f"{self.name}:{model} needs a key: {self.key_variable} or a stored one. "
                f"For a server that takes none, set {self.address_variable}.",
                code="credentials_missing",
                next_command=new_key,
            )
        if key and not keys.is_well_formed(key):
            message = f"{exported or self.key_variable} holds characters that no key has."
            raise BoundlineError(message, code="credentials_invalid", next_command=new_key)
        return Server(
            address=checked(address, self.address_variable, self.address),
            key=key or "none",
            key_variable=exported or self.key_variable,
            if_refused=new_key,
            if_unknown=f"boundline run --model {self.name}:NAME",
        )


def checked(address: str, variable: str, example: str) -> str:
    match = _ADDRESS.fullmatch(address)
    if not match or int(match["port"] or 0) > 65535:
        message = f"{variable} is not an address such as {example}."
        raise BoundlineError(message, code="address_invalid", next_command=f"export {variable}=URL")
    return address
