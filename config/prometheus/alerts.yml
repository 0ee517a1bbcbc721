# Critical means that agents are failing or a credential is exposed. All else is a warning.
# Every alert holds for any number of replicas. Tests: promtool test rules alerts.test.yml
#
# increase() misses all that a series had counted by its first scrape. So the rules named increase10m take a series whole
# if it began in the last 10 minutes: its process did, or one of that process's scrapes lacked it.
groups:
  - name: mcp-lookout-violations
    rules:
      # These series start at zero, so only a young process can have a new one.
      - record: upstream_rule:mcp_lookout_violations:increase10m
        expr: |
          sum by (upstream, rule, check, severity, party) (
            (mcp_lookout_violations_total > 0 and on (job, instance) mcp_lookout_uptime_seconds < 600)
            or increase(mcp_lookout_violations_total[10m])
          ) > 0

      # Without what the probe, a health checker or a scanner has met.
      - record: upstream_rule:mcp_lookout_agent_violations:increase10m
        expr: |
          sum by (upstream, rule, check, severity, party) (
            (mcp_lookout_agent_violations_total > 0 and on (job, instance) mcp_lookout_uptime_seconds < 600)
            or (mcp_lookout_agent_violations_total and count_over_time(mcp_lookout_agent_violations_total[10m])
              < on (job, instance) group_left () max by (job, instance) (count_over_time(mcp_lookout_uptime_seconds[10m])))
            or increase(mcp_lookout_agent_violations_total[10m])
          ) > 0

      # Clients and tools have alerts of their own, and a client's or a team's limit may be met with no agent failing.
      # The listed rules break a MUST while agents go on working, and any deploy may lose a request or two.
      - record: upstream_rule:mcp_lookout_critical_violations:increase10m
        expr: |
          upstream_rule:mcp_lookout_agent_violations:increase10m{severity="error", check="secrets"}
          or (
            upstream_rule:mcp_lookout_agent_violations:increase10m{
              severity="error", party="server", check!~"clients|tool-health|compatibility|expectations",
              rule!~"origin-not-rejected|bad-token-not-401|invalid-request-accepted|invalid-arguments-accepted",
              rule!~"error-status-wrong|error-code-wrong|capability-undeclared|cache-scope-inconsistent",
              rule!~"get-response-invalid|progress-invalid|ended-session-not-404|toolset-differs-from-pin"
            }
            unless round(upstream_rule:mcp_lookout_agent_violations:increase10m{rule=~"upstream-unreachable|stream-ended-without-response"}) < 3
          )

      - alert: McpServerError
        expr: upstream_rule:mcp_lookout_critical_violations:increase10m{party="server"}
        labels:
          severity: critical
        annotations: &violation
          summary: "{{ $labels.upstream }}: the {{ $labels.party }} violates {{ $labels.rule }}"
          description: >-
            {{ printf "%.0f" $value }} in 10 minutes.
            Meaning and fix: `mcp-lookout rules {{ $labels.rule }}`.
            Evidence: `mcp-lookout tail --rule {{ $labels.rule }}`.
          runbook_url: '{{ or $externalLabels.mcp_lookout_docs "docs" }}/rules.md#{{ $labels.rule }}'

      - alert: McpServerError
        expr: |
          upstream_rule:mcp_lookout_violations:increase10m{party="server", severity="error", check!="tool-health"}
          unless upstream_rule:mcp_lookout_critical_violations:increase10m
        labels:
          severity: warning
        annotations: *violation

      # Certificates have an alert of their own, which lasts until the renewal.
      - alert: McpServerWarning
        expr: |
          upstream_rule:mcp_lookout_violations:increase10m{
            party="server", severity="warning", check!="tool-health", rule!="certificate-expiring"
          }
        labels:
          severity: warning
        annotations: *violation

      # Anyone can send a bad request, so a client's fault pages only when it exposes a credential.
      - alert: McpClientError
        expr: upstream_rule:mcp_lookout_critical_violations:increase10m{party="client"}
        labels:
          severity: critical
        annotations: *violation

      - alert: McpClientError
        expr: |
          (
            upstream_rule:mcp_lookout_violations:increase10m{party="client", severity="error"}
            or upstream_rule:mcp_lookout_violations:increase10m{party="client", severity="warning", check="secrets"}
          )
          unless upstream_rule:mcp_lookout_critical_violations:increase10m
        labels:
          severity: warning
        annotations: *violation

  - name: mcp-lookout-clients
    rules:
      - record: client_step:mcp_lookout_client_steps:increase10m
        expr: |
          sum by (upstream, client, step, result) (
            (mcp_lookout_client_steps_total > 0 and on (job, instance) mcp_lookout_uptime_seconds < 600)
            or (mcp_lookout_client_steps_total and count_over_time(mcp_lookout_client_steps_total[10m])
              < on (job, instance) group_left () max by (job, instance) (count_over_time(mcp_lookout_uptime_seconds[10m])))
            or increase(mcp_lookout_client_steps_total[10m])
          )

      # The recent stops of a client that is stuck (4), or is failing (3) in over a fifth of its requests.
      # A state lasts for the proxy's window, so it is the stops that let the alert resolve.
      - record: client_step:mcp_lookout_harmful_stops:increase10m
        expr: |
          sum without (result) (client_step:mcp_lookout_client_steps:increase10m{result="stopped"} > 0)
          and on (upstream, client, step) (
            mcp_lookout_client_step_state == 4
            or mcp_lookout_client_step_state == 3 and on (upstream, client, step) (
              sum without (result) (client_step:mcp_lookout_client_steps:increase10m{result="stopped"})
              > 0.2 * sum without (result) (client_step:mcp_lookout_client_steps:increase10m)
            )
          )

      # A stranger without a name at the door is no agent. A client that gets one list can work without another.
      - record: client_step:mcp_lookout_critical_stops:increase10m
        expr: |
          round(client_step:mcp_lookout_harmful_stops:increase10m) >= 3
          unless client_step:mcp_lookout_harmful_stops:increase10m{client=~"unknown|other", step=~"reach|sign_in"}
          unless ignoring (result) client_step:mcp_lookout_client_steps:increase10m{step="list", result="passed"} > 0

      - alert: McpClientStuck
        expr: client_step:mcp_lookout_critical_stops:increase10m
        labels:
          severity: critical
        annotations: &client
          summary: "{{ $labels.upstream }}: the client {{ $labels.client }} stops at the step {{ $labels.step }}"
          description: >-
            {{ printf "%.0f" $value }} of its requests stopped there in 10 minutes.
            `mcp-lookout report` has the cause and the server's own words.
          runbook_url: '{{ or $externalLabels.mcp_lookout_docs "docs" }}/clients.md#the-table'

      - alert: McpClientStuck
        expr: client_step:mcp_lookout_harmful_stops:increase10m unless client_step:mcp_lookout_critical_stops:increase10m
        labels:
          severity: warning
        annotations: *client

  - name: mcp-lookout-tools
    rules:
      - record: tool:mcp_lookout_tool_calls:increase10m
        expr: |
          sum by (upstream, tool, outcome) (
            (mcp_lookout_tool_calls_total > 0 and on (job, instance) mcp_lookout_uptime_seconds < 600)
            or (mcp_lookout_tool_calls_total and count_over_time(mcp_lookout_tool_calls_total[10m])
              < on (job, instance) group_left () max by (job, instance) (count_over_time(mcp_lookout_uptime_seconds[10m])))
            or increase(mcp_lookout_tool_calls_total[10m])
          )

      - record: tool:mcp_lookout_tool_violations:increase10m
        expr: |
          sum by (upstream, tool, rule, severity) (
            (mcp_lookout_tool_violations_total > 0 and on (job, instance) mcp_lookout_uptime_seconds < 600)
            or (mcp_lookout_tool_violations_total and count_over_time(mcp_lookout_tool_violations_total[10m])
              < on (job, instance) group_left () max by (job, instance) (count_over_time(mcp_lookout_uptime_seconds[10m])))
            or increase(mcp_lookout_tool_violations_total[10m])
          ) > 0

      # The proxy has read the failures and knows the tool's past: these are crashes, outages or a marked rise.
      - alert: McpToolFailing
        expr: sum by (upstream, tool) (tool:mcp_lookout_tool_violations:increase10m{rule!="tool-slowed", severity="error"})
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.upstream }}: the tool {{ $labels.tool }} is failing"
          description: "`mcp-lookout report` groups its failures by their text."
          runbook_url: &tool-runbook '{{ or $externalLabels.mcp_lookout_docs "docs" }}/incidents.md#a-tool-fails-or-misbehaves'

      - record: tool:mcp_lookout_failed_calls:ratio10m
        expr: |
          sum by (upstream, tool) (tool:mcp_lookout_tool_calls:increase10m{outcome=~"tool_error|protocol_error|http_error|unanswered"})
          / (sum by (upstream, tool) (tool:mcp_lookout_tool_calls:increase10m) > 0)

      # A share alone cannot tell a crash from "no match", nor an agent from the probe, so it only warns.
      - alert: McpToolFailing
        expr: |
          (
            tool:mcp_lookout_failed_calls:ratio10m{tool!="other"} > 0.25
              and sum by (upstream, tool) (tool:mcp_lookout_tool_calls:increase10m) >= 20
            or tool:mcp_lookout_failed_calls:ratio10m
              and on (upstream, tool) tool:mcp_lookout_tool_violations:increase10m{rule!="tool-slowed", severity="warning"}
          )
          unless on (upstream, tool) tool:mcp_lookout_tool_violations:increase10m{rule!="tool-slowed", severity="error"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.upstream }}: many calls of {{ $labels.tool }} fail"
          description: "{{ $value | humanizePercentage }} of its calls in 10 minutes got an error or no answer."
          runbook_url: *tool-runbook

      # A slow tool still answers. Agents that give up on it raise one of the critical alerts.
      - alert: McpToolSlow
        expr: sum by (upstream, tool) (tool:mcp_lookout_tool_violations:increase10m{rule="tool-slowed", severity!="info"})
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.upstream }}: the tool {{ $labels.tool }} has become slower"
          description: "`mcp-lookout tail --rule tool-slowed` has its times before and now."
          runbook_url: *tool-runbook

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

      - alert: McpCertificateExpiring
        expr: min by (upstream, certificate) (mcp_lookout_certificate_expiry_timestamp_seconds) - time() < 14 * 86400 > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.upstream }}: the {{ $labels.certificate }} certificate is running out"
          description: "Time left: {{ $value | humanizeDuration }}. See `mcp-lookout rules certificate-expiring`."
          runbook_url: &certificate-runbook '{{ or $externalLabels.mcp_lookout_docs "docs" }}/rules.md#certificate-expiring'

      - alert: McpCertificateExpiring
        expr: min by (upstream, certificate) (mcp_lookout_certificate_expiry_timestamp_seconds) - time() <= 0
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.upstream }}: the {{ $labels.certificate }} certificate has expired"
          runbook_url: *certificate-runbook

  - name: mcp-lookout-proxy
    rules:
      # The replicas that are down while another serves their upstream. Every upstream has this one series of check_state.
      - record: instance:mcp_lookout_down_with_stand_in:info
        expr: |
          group by (job, instance) (
            last_over_time(mcp_lookout_check_state{check="transport", state="passed"}[1d])
            and on (job, instance) up{job="mcp-lookout"} == 0
            and on (upstream) mcp_lookout_check_state{check="transport", state="passed"}
          )

      - alert: McpLookoutDown
        expr: up{job="mcp-lookout"} == 0 unless on (job, instance) instance:mcp_lookout_down_with_stand_in:info
        for: 2m
        labels:
          severity: critical
        annotations: &down
          summary: "mcp-lookout at {{ $labels.instance }} does not answer scrapes"
          runbook_url: &proxy-runbook '{{ or $externalLabels.mcp_lookout_docs "docs" }}/incidents.md#the-proxy-itself'

      - alert: McpLookoutDown
        expr: up{job="mcp-lookout"} == 0 and on (job, instance) instance:mcp_lookout_down_with_stand_in:info
        for: 2m
        labels:
          severity: warning
        annotations: *down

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
