"""HTTP straight into the router's replica. Serve's proxy costs more for each request than the model does."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp


def bind(host: str, port: int) -> socket.socket:
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listening = socket.create_server(address, family=family)
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listening


class Listener:
    def __init__(self, application: ASGIApp, address: tuple[str, int]) -> None:
        config = uvicorn.Config(
            application, lifespan="off", ws="none", interface="asgi3", log_config=None, access_log=False,
            proxy_headers=False, server_header=False, backlog=4096, timeout_keep_alive=75,
        )  # fmt: skip
        self.server = uvicorn.Server(config)
        self.task = asyncio.create_task(self.server.serve([bind(*address)]))

    async def close(self) -> None:
        """Take no new request, and answer those under way."""
        self.server.should_exit = True
        await self.task
