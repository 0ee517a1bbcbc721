"""usage: frameworks.py NAME   Prints a Python framework's debug pages, as a JSON list. Its secrets are in APP_*."""

import asyncio
import json
import os
import sys
from typing import Any, NoReturn

SETTINGS = {name[4:]: value for name, value in os.environ.items() if name.startswith("APP_")}
HEADERS = {"Authorization": f"Token {SETTINGS['SLACK_BOT_TOKEN']}", "Cookie": f"sid={SETTINGS['SESSION']}"}
QUERY = f"sig={SETTINGS['JWT_SECRET']}&page=2"
ACCEPTS = ["text/html", "application/json"]


def fail(headers: object) -> NoReturn:
    settings = dict(SETTINGS)
    raise ConnectionRefusedError(f"orders_db_replica_2 refused {settings!r} for {headers!r}")


def starlette() -> list[str]:
    from starlette.applications import Starlette
    from starlette.requests import Request
    from starlette.routing import Route

    async def endpoint(request: Request) -> NoReturn:
        fail(request.headers.raw)

    async def page(accept: str) -> str:
        headers = [(name.lower().encode(), value.encode()) for name, value in {**HEADERS, "Accept": accept}.items()]
        scope = {"type": "http", "method": "GET", "path": "/", "query_string": QUERY.encode(), "headers": headers}
        sent: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        try:
            await Starlette(debug=True, routes=[Route("/", endpoint)])(scope, None, sent.put)
        except ConnectionRefusedError:
            await sent.get()
        body: bytes = (await sent.get())["body"]
        return body.decode()

    return [asyncio.run(page(accept)) for accept in ACCEPTS]


def flask() -> list[str]:
    from flask import Flask, request
    from werkzeug.debug import DebuggedApplication
    from werkzeug.test import Client

    app = Flask("shop")
    app.debug = True
    app.add_url_rule("/", "index", lambda: fail(request.headers))
    client = Client(DebuggedApplication(app), use_cookies=False)
    return [client.get(path, headers=HEADERS).text for path in (f"/?{QUERY}", "/absent")]


def django() -> list[str]:
    from django import setup
    from django.conf import settings
    from django.test import Client
    from django.urls import path

    urls = (path("", lambda request: fail(request.headers)),)
    settings.configure(DEBUG=True, ROOT_URLCONF=urls, ALLOWED_HOSTS=["testserver"], SECRET_KEY="unused", **SETTINGS)
    setup()
    client = Client(raise_request_exception=False)
    pages = [client.get(f"/?{QUERY}", headers={**HEADERS, "Accept": accept}) for accept in ACCEPTS]
    return [page.content.decode() for page in [*pages, client.get("/absent"), client.get("/", HTTP_HOST="other")]]


print(json.dumps(globals()[sys.argv[1]]()))
