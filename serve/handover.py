"""The command holds the listening socket, and lends it and its standard error to each router in turn.

So while a router restarts, new connections wait in the socket's queue and none is refused.
"""

import asyncio
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

BACKLOG = 4096  # connections
STANDARD_ERROR = 2
DRAIN, FAREWELL = 20, 2  # seconds for requests under way to finish, and then for the rest to be refused


def bind(host: str, port: int) -> socket.socket:
    """A socket that listens at this address."""
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listening = socket.create_server(address, family=family, backlog=BACKLOG)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


@contextmanager
def lending(listening: socket.socket, path: Path) -> Iterator[None]:
    """Lend the socket to any router that connects to `path`. At the end, wait for them to drain."""
    routers: list[socket.socket] = []

    def lend() -> None:
        while server.fileno() >= 0:
            with suppress(OSError):
                routers.append(router := server.accept()[0])
                socket.send_fds(router, [b"\0"], [listening.fileno(), STANDARD_ERROR])

    with socket.create_server(str(path), family=socket.AF_UNIX) as server:
        server.settimeout(1)  # closing a socket does not wake the thread that waits on it
        threading.Thread(target=lend, daemon=True).start()
        try:
            yield
        finally:
            listening.close()
            for router in routers:
                with router, suppress(OSError):  # all but the last have died
                    router.settimeout(DRAIN + 2 * FAREWELL)
                    router.send(b"\0")
                    router.recv(1)


class Loan:
    """The router's end. `listening` is the command's socket, and `errors` its standard error."""

    def __init__(self, path: Path) -> None:
        self.command = socket.socket(socket.AF_UNIX)
        self.command.connect(str(path))
        _, [descriptor, self.errors], *_ = socket.recv_fds(self.command, 1, 2)
        self.listening = socket.socket(fileno=descriptor)
        self.command.setblocking(False)

    async def recalled(self) -> bool:
        """Wait for the loan to end. True if the command ended it, and false if the command died."""
        return bool(await asyncio.get_running_loop().sock_recv(self.command, 1))

    def close(self) -> None:
        """Tell the command that every request has been answered."""
        self.command.close()
