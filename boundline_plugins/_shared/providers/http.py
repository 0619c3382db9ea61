"""One request to a server: under a deadline for the whole reply, and with every failure named."""

import concurrent.futures
import contextlib
import functools
import socket
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from boundline_core.api import ModelError, Reply, Request, Services
from boundline_plugins._shared.providers.errors import malformed, silent, too_slow
from boundline_plugins._shared.providers.refusals import Refusal
from boundline_plugins._shared.providers.servers import Server

if TYPE_CHECKING:
    import httpx2

_MOST_ADAPTATIONS = 8
_PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, RecursionError)
_reached: set[Server] = set()


def exchange(
    server: Server,
    request: Request,
    services: Services,
    send: Callable[[Request], Reply],
    adapt: Callable[[Request, Refusal], Request | None] = lambda request, refusal: None,
) -> Reply:
    """Return the reply from `send`, which must use `http` with `silence_timeout` as its timeout.

    After a refusal, `adapt` may offer another request.
    """
    seconds, silence = services.settings.request_timeout, services.settings.silence_timeout
    deadline, adaptations = time.monotonic() + seconds, 0
    while True:
        call = _Call(server, functools.partial(send, request), services.redactor.mask)
        try:
            return call.result(deadline - time.monotonic())
        except TimeoutError:
            if silence < seconds and time.monotonic() < deadline:
                raise silent(str(server), silence) from None
            raise too_slow(str(server), seconds, retry_after=0) from None
        except Refusal as refusal:
            can_adapt = refusal.status in (400, 404, 422) and adaptations < _MOST_ADAPTATIONS
            if not (can_adapt and (adapted := adapt(request, refusal))):
                raise refusal.explain(server, services.redactor.mask) from None
            request, adaptations = adapted, adaptations + 1


@functools.cache
def http(address: str) -> "httpx2.Client":
    """Return the client under every SDK. It follows no redirect, which could carry a key elsewhere.

    It adds the address's query, such as Azure's `api-version`, to each request: an SDK would put its
    path behind that.
    """
    import ssl

    import httpx2

    from boundline_plugins._shared.providers.proxies import proxy_for

    def add_query(request: httpx2.Request) -> None:
        if query := urlsplit(address).query:
            request.url = request.url.copy_merge_params(query)

    def watch(response: httpx2.Response) -> None:
        if isinstance(call := threading.current_thread(), _Call):
            call.watch(response)

    # Loading the certificates takes a tenth of a second, so plain HTTP gets a context that trusts none.
    verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if address.startswith("http://") else True
    transport = httpx2.HTTPTransport(proxy=proxy_for(address), verify=verify)
    return httpx2.Client(event_hooks={"request": [add_query], "response": [watch]}, transport=transport)


class _Call(threading.Thread):
    """A thread that can be left behind, since a socket's timeout starts again with each byte received."""

    def __init__(self, server: Server, send: Callable[[], Reply], mask: Callable[[str], str]) -> None:
        super().__init__(daemon=True)
        self._server, self._send, self._mask = server, send, mask
        self._reply = concurrent.futures.Future[Reply]()
        self._response: httpx2.Response | None = None
        self._refusal: Refusal | None = None
        self._abandoned = False

    def result(self, seconds: float) -> Reply:
        self.start()
        try:
            return self._reply.result(seconds)
        finally:
            self._abandoned = not self._reply.done()
            self._hang_up_if_abandoned()

    def run(self) -> None:
        try:
            self._reply.set_result(self._send())
        except Exception as error:
            if isinstance(error, Refusal) and self._response:
                error.headers = self._response.headers
            self._reply.set_exception(self._refusal or self._translate(error))
        finally:
            if self._response:
                self._response.close()

    def watch(self, response: "httpx2.Response") -> None:
        self._response = response
        _reached.add(self._server)
        self._hang_up_if_abandoned()
        if not response.is_success:
            body = response.read().decode(errors="replace")
            self._refusal = Refusal(body, response.status_code, response.headers)

    def _hang_up_if_abandoned(self) -> None:
        """So that the server stops writing, and charging for it."""
        if self._abandoned and self._response and not self._response.is_closed:
            with contextlib.suppress(OSError, KeyError):
                stream = self._response.extensions["network_stream"]
                stream.get_extra_info("socket").shutdown(socket.SHUT_RDWR)

    def _translate(self, error: Exception) -> Exception:
        import httpx2

        from boundline_plugins._shared.providers.proxies import proxy_for

        cause: BaseException | None = error
        while cause and not isinstance(cause, httpx2.RequestError):
            cause = cause.__cause__
        if isinstance(cause, httpx2.ReadTimeout | httpx2.WriteTimeout):
            return TimeoutError()
        if self._response and (cause or isinstance(error, _PARSE_ERRORS)):
            problem = f"it broke off ({cause})" if cause else " ".join(str(error).split())
            return malformed(str(self._server), self._mask(problem)[:300])
        if cause:  # a server that has never answered is more likely absent than restarting
            failed_to_connect = isinstance(cause, httpx2.ConnectError | httpx2.ProxyError)
            is_absent = failed_to_connect and self._server not in _reached
            route = " through the proxy" if proxy_for(self._server.address) else ""
            return ModelError(
                f"Cannot reach {self._server}{route}: {str(cause).rstrip('.') or type(cause).__name__}.",
                code="provider_unreachable",
                next_command=self._server.if_down,
                retry_after=None if is_absent else 0,
            )
        return error
