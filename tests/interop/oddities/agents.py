"""Coding agents, run against the corpus and a stand-in for their model.

Each gets an empty home and no variable but those named here. `oddities/run` takes the network away.
"""

import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from common.processes import Command, Processes
from oddities.corpus import CASES, Json
from oddities.models import GenerateContent, Messages, Model, Responses
from oddities.server import Quiet, serving

PROMPT = "Call each odd tool."
PLACEHOLDER_KEY = "stand-in"


def claude_code(home: Path, api: str, urls: dict[str, str]) -> Command:
    servers = {key: {"type": "http", "url": url, "alwaysLoad": True} for key, url in urls.items()}
    (home / "servers.json").write_text(json.dumps({"mcpServers": servers}))
    return [
        *(f"ANTHROPIC_BASE_URL={api}", f"ANTHROPIC_API_KEY={PLACEHOLDER_KEY}", "ENABLE_TOOL_SEARCH=false"),
        *("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_AUTO_COMPACT=1", "MCP_CONNECT_TIMEOUT_MS=120000"),
        *("claude", "--print", PROMPT, "--strict-mcp-config", "--mcp-config", home / "servers.json"),
        *("--tools", "", "--allowedTools", ",".join(f"mcp__{key}" for key in urls)),
    ]


def codex(home: Path, api: str, urls: dict[str, str]) -> Command:
    lines = ['model = "stand-in"', 'model_provider = "local"', "analytics.enabled = false"]
    lines += ["check_for_update_on_startup = false", "mcp_optional_startup_grace_ms = 200000"]
    # What Codex sets for each of the models that it knows.
    lines += ["tool_output_token_limit = 10000"]
    lines += [f'model_providers.local = {{ name = "local", base_url = "{api}/v1", wire_api = "responses" }}']
    options = 'default_tools_approval_mode = "approve", startup_timeout_sec = 200'
    lines += [f'mcp_servers.{key} = {{ url = "{url}", {options} }}' for key, url in urls.items()]
    (home / "config.toml").write_text("\n".join(lines))
    return [f"CODEX_HOME={home}", "codex", "exec", "--skip-git-repo-check", PROMPT]


def gemini_cli(home: Path, api: str, urls: dict[str, str]) -> Command:
    settings = {
        "mcpServers": {key: {"httpUrl": url, "trust": True} for key, url in urls.items()},
        "security": {"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": False}},
        "privacy": {"usageStatisticsEnabled": False},
        "general": {"enableAutoUpdate": False},
        "model": {"disableLoopDetection": True},
    }
    (home / ".gemini").mkdir()
    (home / ".gemini" / "settings.json").write_text(json.dumps(settings))
    variables = [f"GOOGLE_GEMINI_BASE_URL={api}", f"GEMINI_API_KEY={PLACEHOLDER_KEY}"]
    return [*variables, "gemini", "--model", "gemini-2.5-pro", "--prompt", PROMPT]


class Agent(NamedTuple):
    # Writes the configuration, and gives the variables and the command as `env` takes them.
    prepare: Callable[[Path, str, dict[str, str]], Command]
    model: type[Model]

    def play(self, processes: Processes, origin: str) -> dict[str, Json]:
        model = self.model()

        class Api(Quiet):
            def do_POST(self) -> None:
                request = self.read_json()
                if "count" in self.path:
                    return self.answer(404)
                self.answer(200, model.answer(request), "text/event-stream")

        home = processes.path("home")
        home.mkdir()
        with serving(Api) as api:
            command = self.prepare(home, api, {key: f"{origin}/{key}/mcp" for key in CASES})
            clean = ["env", "--ignore-environment", f"--chdir={home}", f"HOME={home}", f"PATH={os.environ['PATH']}"]
            processes.start("agent", [*clean, *command]).output()
        return model.seen


AGENTS = {
    "claude-code": Agent(claude_code, Messages),
    "codex": Agent(codex, Responses),
    "gemini-cli": Agent(gemini_cli, GenerateContent),
}
