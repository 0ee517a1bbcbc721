# Every alert holds for any number of replicas. Tests: promtool test rules alerts.test.yml
groups:
  - name: mcp-lookout-violations
    rules:
      # increase() misses what a process counted before its first scrape, so a young one's counters are taken whole.
      - record: upstream_rule:mcp_lookout_violations:increase10m
        expr: |
          sum by (upstream, rule, check, severity, party) (
            (mcp_lookout_violations_total > 0 and on (job, instance) time() - mcp_lookout_process_start_time_seconds < 600)
            or increase(mcp_lookout_violations_total[10m])
          ) > 0

      - alert: McpServerError
        expr: upstream_rule:mcp_lookout_violations:increase10m{party="server", severity="error"}
        labels:
          severity: critical
        annotations: &violation
          summary: "{{ $labels.upstream }}: the {{ $labels.party }} violates {{ $labels.rule }}"
          description: >-
            {{ printf "%.0f" $value }} in 10 minutes.
            Meaning and fix: `mcp-lookout rules {{ $labels.rule }}`.
            Evidence: `mcp-lookout tail --rule {{ $labels.rule }}`.
          runbook_url: '{{ or $externalLabels.mcp_lookout_docs "docs" }}/rules.md#{{ $labels.rule }}'

      # Certificates have an alert of their own, which lasts until the renewal.
      - alert: McpServerWarning
        expr: upstream_rule:mcp_lookout_violations:increase10m{party="server", severity="warning", rule!="certificate-expiring"}
        labels:
          severity: warning
        annotations: *violation

      # Anyone can send a bad request, so a client's fault pages nobody.
      - alert: McpClientError
        expr: |
          upstream_rule:mcp_lookout_violations:increase10m{party="client", severity="error"}
          or upstream_rule:mcp_lookout_violations:increase10m{party="client", severity="warning", check="secrets"}
        labels:
          severity: warning
        annotations: *violation

  - name: mcp-lookout-upstreams
    rules:
      # A replica shows its last list until someone asks again, so only those that were asked lately are compared.
      - record: instance:mcp_lookout_toolset_info:listed10m
        expr: |
          mcp_lookout_toolset_info
          and on (upstream, job, instance) increase(mcp_lookout_requests_total{method="tools/list", outcome="ok"}[10m]) > 0

      # Lists may differ by era and by credential, and a replica may not have met every credential.
      # So this fires only when, within one era, no list is common to all replicas that have seen one.
      - alert: McpToolsetDiffersBetweenReplicas
        expr: |
          count by (upstream, era) (count by (upstream, era, job, instance) (instance:mcp_lookout_toolset_info:listed10m))
          > max by (upstream, era) (count by (upstream, era, fingerprint) (instance:mcp_lookout_toolset_info:listed10m))
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.upstream }}: replicas serve different {{ $labels.era }} tool lists"
          description: >-
            No fingerprint is common to all {{ $value }} replicas, so a rollout may be stuck.
            Compare `mcp-lookout report` of each, and see `mcp-lookout rules toolset-flapping`.
          runbook_url: '{{ or $externalLabels.mcp_lookout_docs "docs" }}/rules.md#toolset-flapping'

      - alert: McpToolFailing
        expr: |
          sum by (upstream, tool) (increase(mcp_lookout_tool_calls_total{outcome=~"tool_error|protocol_error|http_error|unanswered"}[10m]))
          / (sum by (upstream, tool) (increase(mcp_lookout_tool_calls_total{tool!="other"}[10m])) >= 20)
          > 0.5
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.upstream }}: most calls of {{ $labels.tool }} fail"
          description: "{{ $value | humanizePercentage }} of its calls in 10 minutes got an error or no answer."
          runbook_url: '{{ or $externalLabels.mcp_lookout_docs "docs" }}/incidents.md#a-tool-fails-or-misbehaves'

      - alert: McpCertificateExpiring
        expr: min by (upstream, certificate) (mcp_lookout_certificate_expiry_timestamp_seconds) - time() < 14 * 86400 >= 3 * 86400
        labels:
          severity: warning
        annotations: &certificate
          summary: "{{ $labels.upstream }}: the {{ $labels.certificate }} certificate is running out"
          description: "Time left: {{ $value | humanizeDuration }}. See `mcp-lookout rules certificate-expiring`."
          runbook_url: '{{ or $externalLabels.mcp_lookout_docs "docs" }}/rules.md#certificate-expiring'

      - alert: McpCertificateExpiring
        expr: min by (upstream, certificate) (mcp_lookout_certificate_expiry_timestamp_seconds) - time() < 3 * 86400
        labels:
          severity: critical
        annotations: *certificate

  - name: mcp-lookout-proxy
    rules:
      - alert: McpLookoutDown
        expr: up{job="mcp-lookout"} == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "mcp-lookout at {{ $labels.instance }} does not answer scrapes"
          runbook_url: &proxy-runbook '{{ or $externalLabels.mcp_lookout_docs "docs" }}/incidents.md#the-proxy-itself'

      - alert: McpLookoutAbsent
        expr: absent(up{job="mcp-lookout"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus knows no replica of mcp-lookout
          runbook_url: *proxy-runbook

      - alert: McpLookoutRefusingConnections
        expr: sum by (job, instance, reason) (increase(mcp_lookout_connections_refused_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "mcp-lookout at {{ $labels.instance }} keeps refusing connections: {{ $labels.reason }}"
          runbook_url: *proxy-runbook

      - alert: McpLookoutDescriptorsLow
        expr: max by (job, instance) (mcp_lookout_process_open_fds / mcp_lookout_process_max_fds) > 0.8
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "mcp-lookout at {{ $labels.instance }} uses {{ $value | humanizePercentage }} of its file descriptors"
          runbook_url: *proxy-runbook

      - alert: McpLookoutAuditSkipping
        expr: |
          sum by (job) (rate(mcp_lookout_audit_skipped_total[10m]))
          / sum by (job) (rate(mcp_lookout_exchanges_total{kind="mcp"}[10m])) > 0.05
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "mcp-lookout skips the audit of {{ $value | humanizePercentage }} of the traffic"
          runbook_url: *proxy-runbook

      - alert: McpLookoutDroppingLogLines
        expr: sum by (job, instance) (increase(mcp_lookout_log_lines_dropped_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "mcp-lookout at {{ $labels.instance }} drops violation lines"
          runbook_url: *proxy-runbook

      - alert: McpLookoutReloadFailed
        expr: sum by (job, instance) (increase(mcp_lookout_config_reloads_total{result="error"}[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "mcp-lookout at {{ $labels.instance }} refused a reload and keeps its old configuration"
          runbook_url: *proxy-runbook
