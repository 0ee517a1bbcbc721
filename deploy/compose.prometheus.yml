# config/prometheus/prometheus.yml, with the proxy's address inside the Compose network.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: mcp-lookout
    static_configs:
      - targets: ["mcp-lookout:9464"]
