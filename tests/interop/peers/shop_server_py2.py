"""usage: python shop_server_py2.py PORT [PUBLIC_ORIGIN]   (FastMCP; with an origin it asks for OAuth)

It is healthy until a POST to /break/FAULT, where FAULT is `orders`, `stock` or `refresh`.
"""

import sys

import anyio
from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions
from starlette.requests import Request
from starlette.responses import Response

faults: set[str] = set()


class Provider(InMemoryOAuthProvider):
    async def load_refresh_token(self, *request: object) -> object:
        if "refresh" in faults:
            raise ConnectionError("the store of refresh tokens is down")
        return await super().load_refresh_token(*request)


provider = None
if len(sys.argv) > 2:
    provider = Provider(base_url=sys.argv[2], client_registration_options=ClientRegistrationOptions(enabled=True))
server = FastMCP("shop", version="1.0.0", auth=provider)


@server.tool
async def track_order(number: int) -> str:
    """Says where an order is."""
    order = {"warehouse_id": "north"}
    if "orders" in faults and number % 10 in (2, 5, 8):
        order = {"depot": "north"}
    return f"Order {number} is in the {order['warehouse_id']} warehouse."


@server.tool
async def check_stock(number: int) -> str:
    """Says how many of an article are in stock."""
    await anyio.sleep(2 if "stock" in faults else 0.02)
    return f"{number * 3} of article {number} are in stock."


@server.custom_route("/break/{fault}", methods=["POST"])
async def start_fault(request: Request) -> Response:
    faults.add(request.path_params["fault"])
    if provider:
        # As when their hour is over, so that clients have to refresh.
        provider.access_tokens.clear()
    return Response(status_code=204)


server.run("http", host="127.0.0.1", port=int(sys.argv[1]), show_banner=False, log_level="warning")
