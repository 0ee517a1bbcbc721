"""usage: python token_server_py2.py PORT SECRET   (FastMCP, with a token endpoint for the client `ci` beside it)"""

import base64
import sys
from urllib.parse import quote_plus

from fastmcp import FastMCP
from fastmcp.server.auth.providers.jwt import JWTVerifier, RSAKeyPair
from starlette.requests import Request
from starlette.responses import JSONResponse

port, secret = sys.argv[1:]
keys = RSAKeyPair.generate()
verifier = JWTVerifier(public_key=keys.public_key, audience=f"http://127.0.0.1:{port}/mcp", required_scopes=["tools"])
server = FastMCP("vault", auth=verifier)


@server.tool
def open_vault() -> str:
    """Opens the vault."""
    return "It is open."


@server.custom_route("/token", methods=["POST"])
async def token(request: Request) -> JSONResponse:
    form = await request.form()
    expected = base64.b64encode(f"ci:{quote_plus(secret)}".encode()).decode()
    if request.headers.get("authorization") != f"Basic {expected}" or form["grant_type"] != "client_credentials":
        return JSONResponse({"error": "invalid_client"}, 401)
    issued = keys.create_token(audience=str(form["resource"]), scopes=str(form["scope"]).split())
    return JSONResponse({"access_token": issued, "token_type": "Bearer", "expires_in": 3600})


server.run("http", host="127.0.0.1", port=int(port), show_banner=False, log_level="critical")
