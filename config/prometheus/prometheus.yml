# Scrapes one proxy on this machine: prometheus --config.file config/prometheus/prometheus.yml
global:
  # Grafana's data source assumes the same interval (timeInterval).
  scrape_interval: 15s
  evaluation_interval: 15s
  # Alerts link into the docs folder. Say where your team can read it, with no final slash:
  # external_labels:
  #   mcp_lookout_docs: https://git.example.com/mcp-lookout/blob/main/docs

rule_files:
  - alerts.yml

scrape_configs:
  # The McpLookoutDown and McpLookoutAbsent alerts rely on this job name.
  - job_name: mcp-lookout
    static_configs:
      # The admin port of every replica, never a load balancer in front of them.
      - targets: ["127.0.0.1:9464"]
    # With deploy/kubernetes.yml, instead:
    # dns_sd_configs:
    #   - { names: [mcp-lookout-admin.default.svc.cluster.local], type: A, port: 9464 }
