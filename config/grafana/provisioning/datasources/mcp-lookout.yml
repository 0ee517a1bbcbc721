# Leave this file out if Grafana already has the Prometheus that scrapes the proxy.
apiVersion: 1
datasources:
  - name: Prometheus
    type: prometheus
    access: proxy
    # From Grafana's environment, such as http://127.0.0.1:9090
    url: $PROMETHEUS_URL
    isDefault: true
    jsonData:
      # Prometheus's scrape interval, from which Grafana sizes its rate windows.
      timeInterval: 15s
