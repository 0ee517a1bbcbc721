"""Where the suite's sources and the things that environment.sh installed are."""

import os
from pathlib import Path

SUITE = Path(__file__).resolve().parent.parent
INSTALLED = SUITE.parent.parent / "target" / "interop"
PEERS = SUITE / "peers"


def binary() -> str:
    """The mcp-lookout under test."""
    return os.environ["MCP_LOOKOUT_BINARY"]
