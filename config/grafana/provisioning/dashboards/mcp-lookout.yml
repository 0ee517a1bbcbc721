apiVersion: 1
providers:
  - name: mcp-lookout
    folder: mcp-lookout
    type: file
    options:
      # Where the JSON files of dashboards/ are copied or mounted.
      path: /etc/grafana/dashboards/mcp-lookout
