# The same stack around the demo, with no server of your own:
#
#   docker compose -f deploy/compose.yml -f deploy/compose.demo.yml up --build
services:
  mcp-lookout:
    command: [demo]
