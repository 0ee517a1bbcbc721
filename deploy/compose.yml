# The proxy, Prometheus with the alerts, and Grafana with the dashboards:
#
#   export MCP_LOOKOUT_UPSTREAM=http://host.docker.internal:3000/mcp
#   export MCP_LOOKOUT_ADMIN_TOKEN=$(openssl rand -hex 16)    # opens the status page and the API
#   docker compose -f deploy/compose.yml up --build
#
# Agents connect to 127.0.0.1:8080, and Grafana is at http://127.0.0.1:3001/.
# On Linux, a server on the host must listen on more than loopback for the container to reach it.
name: mcp-lookout

services:
  mcp-lookout:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      MCP_LOOKOUT_UPSTREAM: ${MCP_LOOKOUT_UPSTREAM:-}
      MCP_LOOKOUT_ADMIN_TOKEN: ${MCP_LOOKOUT_ADMIN_TOKEN:-}
    extra_hosts: ["host.docker.internal:host-gateway"]
    ports: ["127.0.0.1:8080:8080", "127.0.0.1:9464:9464"]
    read_only: true
    cap_drop: [ALL]
    ulimits:
      nofile: 65536
    restart: unless-stopped

  prometheus:
    image: prom/prometheus:v3.5.0
    volumes:
      - ./compose.prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../config/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    environment:
      PROMETHEUS_URL: http://prometheus:9090
      # Whoever reaches the port may look without signing in, so it is published on loopback only.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/mcp-lookout/mcp-lookout-overview.json
    volumes:
      - ../config/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ../config/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ../dashboards:/etc/grafana/dashboards/mcp-lookout:ro
      - grafana:/var/lib/grafana
    # 3000 is where many MCP servers listen.
    ports: ["127.0.0.1:3001:3000"]
    restart: unless-stopped

volumes:
  prometheus:
  grafana:
