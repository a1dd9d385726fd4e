"""Posts webhooks. It connects to the IP address that it has checked, so a name cannot resolve differently later."""

import socket
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING

from memline._version import __version__
from memline.domain.errors import InvalidInputError, UnavailableError

if TYPE_CHECKING:  # Most requests send no webhook, and should not wait for the import.
    import httpx

Resolver = Callable[[str], Sequence[str]]

_ADDRESSES_TRIED = 3
_HOLDING_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"))


def resolve(host: str) -> list[str]:
    return [str(found[4][0]) for found in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if any(address in network for network in _HOLDING_IPV4):
            return is_public(IPv4Address(int(address) & 0xFFFFFFFF))
        if address.sixtofour or address.teredo or address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


class HttpWebhookSender:
    def __init__(
        self,
        *,
        allow_private: bool,
        seconds: float = 10,
        resolver: Resolver = resolve,
        transport: "httpx.BaseTransport | None" = None,
    ) -> None:
        self._allow_private, self._resolver, self._transport = allow_private, resolver, transport
        self._seconds = seconds

    def check(self, url: str) -> None:
        self._addresses(_parsed(url))

    def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        import httpx

        target = _parsed(url)
        headers = {**headers, "Host": target.netloc.decode(), "User-Agent": f"memline/{__version__}"}
        tls = {"sni_hostname": target.raw_host.decode()}
        # No proxy from the environment, which would resolve the name itself.
        with (
            httpx.Client(transport=self._transport, timeout=self._seconds, trust_env=False) as http,
            _closed_after(http, self._seconds),
        ):
            for address in self._addresses(target)[:_ADDRESSES_TRIED]:
                pinned = target.copy_with(host=address)
                try:
                    with http.stream("POST", pinned, headers=headers, content=body, extensions=tls) as response:
                        return response.status_code
                except (httpx.HTTPError, RuntimeError) as error:  # The second is that of a closed client.
                    failure = error
                    if not isinstance(error, httpx.ConnectError | httpx.ConnectTimeout):
                        break
        raise UnavailableError(f"{target.host} did not answer ({type(failure).__name__})")

    def _addresses(self, url: "httpx.URL") -> list[str]:
        try:
            addresses = [ip_address(url.host)]
        except ValueError:
            try:
                addresses = [ip_address(found) for found in dict.fromkeys(self._resolver(url.raw_host.decode()))]
            except (OSError, UnicodeError):
                addresses = []
        if not addresses:
            raise UnavailableError(f"{url.host} could not be resolved", code="unresolved")
        if not (self._allow_private or all(map(is_public, addresses))):
            message = "leads to a private or link-local address; an operator can set MEMLINE_PRIVATE_WEBHOOKS=true"
            raise InvalidInputError(message, code="private_address", field="url")
        return list(map(str, addresses))


@contextmanager
def _closed_after(http: "httpx.Client", seconds: float) -> Iterator[None]:
    """Close the client after a total time. httpx's own timeout starts again with every byte."""
    timer = threading.Timer(seconds, http.close)
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


def _parsed(url: str) -> "httpx.URL":
    import httpx

    try:
        parsed = httpx.URL(url)
        if parsed.host and not parsed.userinfo and (parsed.port or 0) < 65536:
            return parsed
    except (httpx.InvalidURL, UnicodeError):
        pass
    raise InvalidInputError("must be an http or https URL with a host, and with no name or password", field="url")
