# promtool test rules alerts.test.yml. A sample a minute; "0+1x9" is 0, 1 ... 9, and "_" is a missing sample.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: violations add up over replicas, link to their rule, and resolve
    interval: 1m
    external_labels: { mcp_lookout_docs: https://git.example.com/docs }
    input_series:
      - series: mcp_lookout_violations_total{instance="a", upstream="shop", rule="token-echoed", check="secrets", severity="error", party="server"}
        values: 0x14 1x20
      - series: mcp_lookout_violations_total{instance="b", upstream="shop", rule="token-echoed", check="secrets", severity="error", party="server"}
        values: 5x14 7x20
      - series: mcp_lookout_agent_violations_total{instance="a", upstream="shop", rule="token-echoed", check="secrets", severity="error", party="server"}
        values: _x15 1x20
      - series: mcp_lookout_agent_violations_total{instance="b", upstream="shop", rule="token-echoed", check="secrets", severity="error", party="server"}
        values: 5x14 7x20
      - { series: 'mcp_lookout_uptime_seconds{instance="a"}', values: 9000+60x35 }
    alert_rule_test:
      - { eval_time: 14m, alertname: McpServerError }
      - eval_time: 16m
        alertname: McpServerError
        exp_alerts:
          - exp_labels: { upstream: shop, rule: token-echoed, check: secrets, party: server, severity: critical }
            exp_annotations:
              summary: "shop: the server violates token-echoed"
              description: "3 in 10 minutes. Meaning and fix: `mcp-lookout rules token-echoed`. Evidence: `mcp-lookout tail --rule token-echoed`."
              runbook_url: https://git.example.com/docs/rules.md#token-echoed
      - { eval_time: 26m, alertname: McpServerError }

  - name: a violation before a new process's first scrape counts, and an old process's history does not
    interval: 1m
    input_series:
      - series: mcp_lookout_violations_total{instance="new", upstream="shop", rule="sse-buffered", check="streams", severity="warning", party="server"}
        values: _x20 1x20
      - series: mcp_lookout_uptime_seconds{instance="new"}
        values: _x20 10+60x20
      - series: mcp_lookout_violations_total{instance="old", upstream="shop", rule="stream-cut", check="streams", severity="warning", party="server"}
        values: _x20 9x20
      - series: mcp_lookout_uptime_seconds{instance="old"}
        values: _x20 9000+60x20
    alert_rule_test:
      - eval_time: 21m
        alertname: McpServerWarning
        exp_alerts:
          - exp_labels: { upstream: shop, rule: sse-buffered, check: streams, party: server, severity: warning }
            exp_annotations:
              summary: "shop: the server violates sse-buffered"
              description: "1 in 10 minutes. Meaning and fix: `mcp-lookout rules sse-buffered`. Evidence: `mcp-lookout tail --rule sse-buffered`."
              runbook_url: docs/rules.md#sse-buffered
      - { eval_time: 31m, alertname: McpServerWarning }

  - name: a client alerts for errors and secrets only
    interval: 1m
    input_series:
      - series: mcp_lookout_violations_total{upstream="shop", rule="accept-incomplete", check="content-types", severity="error", party="client"}
        values: 0+1x10
      - series: mcp_lookout_violations_total{upstream="shop", rule="secret-in-arguments", check="secrets", severity="warning", party="client"}
        values: 0+1x10
      - series: mcp_lookout_violations_total{upstream="shop", rule="retry-loop", check="rate-limits", severity="warning", party="client"}
        values: 0+1x10
      - series: mcp_lookout_violations_total{upstream="shop", rule="tool-order-unstable", check="toolset", severity="info", party="server"}
        values: 0+1x10
    promql_expr_test:
      - expr: count by (alertname, rule, severity) (ALERTS{upstream="shop"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="McpClientError", rule="accept-incomplete", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpClientError", rule="secret-in-arguments", severity="warning"}', value: 1 }

  - name: an error pages only when agents fail of it or a credential is exposed
    interval: 1m
    input_series:
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="message-shape-invalid", check="messages", severity="error", party="server"}', values: 0x7 1x2 }
      - { series: 'mcp_lookout_agent_violations_total{upstream="shop", rule="message-shape-invalid", check="messages", severity="error", party="server"}', values: 0x7 1x2 }
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="upstream-unreachable", check="transport", severity="error", party="server"}', values: 0x7 3x2 }
      - { series: 'mcp_lookout_agent_violations_total{upstream="shop", rule="upstream-unreachable", check="transport", severity="error", party="server"}', values: 0x7 3x2 }
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="token-in-url", check="secrets", severity="error", party="client"}', values: 0x7 1x2 }
      - { series: 'mcp_lookout_agent_violations_total{upstream="shop", rule="token-in-url", check="secrets", severity="error", party="client"}', values: 0x7 1x2 }
      # Agents go on working.
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="origin-not-rejected", check="origin", severity="error", party="server"}', values: 0+9x10 }
      - { series: 'mcp_lookout_agent_violations_total{upstream="shop", rule="origin-not-rejected", check="origin", severity="error", party="server"}', values: 0+9x10 }
      # A prediction.
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="client-limit-on-tools", check="compatibility", severity="error", party="server"}', values: 0+9x10 }
      - { series: 'mcp_lookout_agent_violations_total{upstream="shop", rule="client-limit-on-tools", check="compatibility", severity="error", party="server"}', values: 0+9x10 }
      # One lost request.
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="stream-ended-without-response", check="streams", severity="error", party="server"}', values: 0x7 1x2 }
      - { series: 'mcp_lookout_agent_violations_total{upstream="shop", rule="stream-ended-without-response", check="streams", severity="error", party="server"}', values: 0x7 1x2 }
      # Only the probe has met these.
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="challenge-missing", check="auth", severity="error", party="server"}', values: 0+9x10 }
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="token-echoed", check="secrets", severity="error", party="server"}', values: 0+9x10 }
    promql_expr_test:
      - expr: count by (alertname, rule, severity) (ALERTS{alertstate="firing", upstream="shop"})
        eval_time: 10m
        exp_samples:
          - { labels: '{alertname="McpServerError", rule="message-shape-invalid", severity="critical"}', value: 1 }
          - { labels: '{alertname="McpServerError", rule="upstream-unreachable", severity="critical"}', value: 1 }
          - { labels: '{alertname="McpClientError", rule="token-in-url", severity="critical"}', value: 1 }
          - { labels: '{alertname="McpServerError", rule="origin-not-rejected", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpServerError", rule="client-limit-on-tools", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpServerError", rule="stream-ended-without-response", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpServerError", rule="challenge-missing", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpServerError", rule="token-echoed", severity="warning"}', value: 1 }

  - name: a new client that is stuck from its first scrape on pages, until it has not stopped for 10 minutes
    interval: 1m
    input_series:
      - { series: mcp_lookout_uptime_seconds, values: 9000+60x40 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="plugin", step="sign_in"}', values: _x15 4x25 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="plugin", step="sign_in", result="stopped"}', values: _x15 4x25 }
    alert_rule_test:
      - { eval_time: 14m, alertname: McpClientStuck }
      - eval_time: 15m
        alertname: McpClientStuck
        exp_alerts:
          - exp_labels: { upstream: shop, client: plugin, step: sign_in, severity: critical }
            exp_annotations:
              summary: "shop: the client plugin stops at the step sign_in"
              description: "4 of its requests stopped there in 10 minutes. `mcp-lookout report` has the cause and the server's own words."
              runbook_url: docs/clients.md#the-table
      - { eval_time: 26m, alertname: McpClientStuck }

  - name: clients whose stops page, warn or raise nothing
    interval: 1m
    input_series:
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="flaky", step="call"}', values: 3x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="flaky", step="call", result="stopped"}', values: 0+3x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="flaky", step="call", result="passed"}', values: 0+7x10 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="unknown", step="call"}', values: 4x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="unknown", step="call", result="stopped"}', values: 0+3x10 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="unknown", step="sign_in"}', values: 4x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="unknown", step="sign_in", result="stopped"}', values: 0+3x10 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="left", step="version"}', values: 4x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="left", step="version", result="stopped"}', values: 0x7 1x2 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="no-prompts", step="list"}', values: 4x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="no-prompts", step="list", result="stopped"}', values: 0+1x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="no-prompts", step="list", result="passed"}', values: 0+1x10 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="hiccup", step="call"}', values: 3x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="hiccup", step="call", result="stopped"}', values: 0x7 4x2 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="hiccup", step="call", result="passed"}', values: 0+50x10 }
      - { series: 'mcp_lookout_client_step_state{upstream="shop", client="signing-in", step="sign_in"}', values: 2x10 }
      - { series: 'mcp_lookout_client_steps_total{upstream="shop", client="signing-in", step="sign_in", result="stopped"}', values: 0+3x10 }
    promql_expr_test:
      - expr: count by (client, step, severity) (ALERTS{alertstate="firing", upstream="shop"})
        eval_time: 10m
        exp_samples:
          - { labels: '{client="flaky", step="call", severity="critical"}', value: 1 }
          - { labels: '{client="unknown", step="call", severity="critical"}', value: 1 }
          - { labels: '{client="unknown", step="sign_in", severity="warning"}', value: 1 }
          - { labels: '{client="left", step="version", severity="warning"}', value: 1 }
          - { labels: '{client="no-prompts", step="list", severity="warning"}', value: 1 }

  - name: tool lists that differ between replicas, beside those that may
    interval: 1m
    input_series:
      # A stuck rollout: one replica of three is behind.
      - { series: 'mcp_lookout_toolset_info{instance="a", upstream="stuck", era="modern", fingerprint="new"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="stuck", era="modern", fingerprint="new"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="c", upstream="stuck", era="modern", fingerprint="old"}', values: 1x30 }
      # A rollout that finishes in ten minutes.
      - { series: 'mcp_lookout_toolset_info{instance="a", upstream="rolling", era="modern", fingerprint="new"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="rolling", era="modern", fingerprint="old"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="rolling", era="modern", fingerprint="new"}', values: _x10 1x20 }
      # Each era has its own list.
      - { series: 'mcp_lookout_toolset_info{instance="a", upstream="eras", era="legacy", fingerprint="one"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="eras", era="modern", fingerprint="two"}', values: 1x30 }
      # Each replica has also met a credential with a list of its own.
      - { series: 'mcp_lookout_toolset_info{instance="a", upstream="roles", era="modern", fingerprint="user"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="a", upstream="roles", era="modern", fingerprint="admin"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="roles", era="modern", fingerprint="user"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="roles", era="modern", fingerprint="auditor"}', values: 1x30 }
      # Nobody has asked one replica since a release.
      - { series: 'mcp_lookout_toolset_info{instance="a", upstream="idle", era="modern", fingerprint="new"}', values: 1x30 }
      - { series: 'mcp_lookout_toolset_info{instance="b", upstream="idle", era="modern", fingerprint="old"}', values: 1x30 }
      - { series: 'mcp_lookout_requests_total{instance="b", upstream="idle", method="tools/list", outcome="ok"}', values: 0 1x30 }
      # All the others are asked once a minute.
      - { series: 'mcp_lookout_requests_total{instance="a", upstream="idle", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="c", upstream="stuck", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="a", upstream="stuck", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="b", upstream="stuck", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="a", upstream="rolling", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="b", upstream="rolling", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="a", upstream="eras", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="b", upstream="eras", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="a", upstream="roles", method="tools/list", outcome="ok"}', values: 0+1x30 }
      - { series: 'mcp_lookout_requests_total{instance="b", upstream="roles", method="tools/list", outcome="ok"}', values: 0+1x30 }
    alert_rule_test:
      - { eval_time: 9m, alertname: McpToolsetDiffersBetweenReplicas }
      - eval_time: 20m
        alertname: McpToolsetDiffersBetweenReplicas
        exp_alerts:
          - exp_labels: { upstream: stuck, era: modern, severity: warning }
            exp_annotations:
              summary: "stuck: replicas serve different modern tool lists"
              description: "No fingerprint is common to all 3 replicas, so a rollout may be stuck. Compare `mcp-lookout report` of each, and see `mcp-lookout rules toolset-flapping`."
              runbook_url: docs/rules.md#toolset-flapping

  - name: a tool that fails 30% of its calls, beside a rare, a throttled and a mostly healthy one
    interval: 1m
    input_series:
      - { series: 'mcp_lookout_tool_calls_total{instance="a", upstream="shop", tool="pay", outcome="tool_error"}', values: 0+3x20 }
      - { series: 'mcp_lookout_tool_calls_total{instance="b", upstream="shop", tool="pay", outcome="ok"}', values: 0+7x20 }
      - { series: 'mcp_lookout_tool_calls_total{instance="a", upstream="shop", tool="rare", outcome="tool_error"}', values: 0+1x20 }
      - { series: 'mcp_lookout_tool_calls_total{instance="a", upstream="shop", tool="busy", outcome="throttled"}', values: 0+9x20 }
      - { series: 'mcp_lookout_tool_calls_total{instance="a", upstream="shop", tool="find", outcome="tool_error"}', values: 0+3x20 }
      - { series: 'mcp_lookout_tool_calls_total{instance="b", upstream="shop", tool="find", outcome="ok"}', values: 0+12x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: McpToolFailing
        exp_alerts:
          - exp_labels: { upstream: shop, tool: pay, severity: warning }
            exp_annotations:
              summary: "shop: many calls of pay fail"
              description: 30% of its calls in 10 minutes got an error or no answer.
              runbook_url: docs/incidents.md#a-tool-fails-or-misbehaves

  - name: findings about tools and a new tool's only burst raise one alert each, and resolve
    interval: 1m
    input_series:
      - { series: mcp_lookout_uptime_seconds, values: 9000+60x40 }
      - { series: 'mcp_lookout_tool_calls_total{upstream="shop", tool="stock", outcome="tool_error"}', values: _x15 9x25 }
      - { series: 'mcp_lookout_tool_calls_total{upstream="shop", tool="stock", outcome="ok"}', values: _x15 21x25 }
      - { series: 'mcp_lookout_tool_violations_total{upstream="shop", tool="stock", rule="tool-failing", severity="error"}', values: _x15 1x25 }
      - { series: 'mcp_lookout_violations_total{upstream="shop", rule="tool-failing", check="tool-health", severity="error", party="server"}', values: 0x14 1x25 }
      - { series: 'mcp_lookout_tool_violations_total{upstream="shop", tool="export", rule="tool-slowed", severity="warning"}', values: _x15 1x25 }
      # A rise in refusals, to a share that would raise nothing alone.
      - { series: 'mcp_lookout_tool_calls_total{upstream="shop", tool="find", outcome="tool_error"}', values: _x15 15x25 }
      - { series: 'mcp_lookout_tool_calls_total{upstream="shop", tool="find", outcome="ok"}', values: _x15 85x25 }
      - { series: 'mcp_lookout_tool_violations_total{upstream="shop", tool="find", rule="tool-failing", severity="warning"}', values: _x15 1x25 }
      # No finding.
      - { series: 'mcp_lookout_tool_calls_total{upstream="shop", tool="new", outcome="tool_error"}', values: _x15 9x25 }
      - { series: 'mcp_lookout_tool_calls_total{upstream="shop", tool="new", outcome="ok"}', values: _x15 21x25 }
    promql_expr_test:
      - expr: count by (alertname, tool, severity) (ALERTS{alertstate="firing", upstream="shop"})
        eval_time: 21m
        exp_samples:
          - { labels: '{alertname="McpToolFailing", tool="stock", severity="critical"}', value: 1 }
          - { labels: '{alertname="McpToolSlow", tool="export", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpToolFailing", tool="find", severity="warning"}', value: 1 }
          - { labels: '{alertname="McpToolFailing", tool="new", severity="warning"}', value: 1 }
      - expr: count by (alertname, tool, severity) (ALERTS{alertstate="firing", upstream="shop"})
        eval_time: 26m
        exp_samples: []

  - name: certificates with 0, 10 and 20 days left; the replica that was not renewed decides
    interval: 1m
    input_series:
      - { series: 'mcp_lookout_certificate_expiry_timestamp_seconds{instance="a", upstream="shop", certificate="listener"}', values: "0" }
      - { series: 'mcp_lookout_certificate_expiry_timestamp_seconds{instance="b", upstream="shop", certificate="listener"}', values: "1728000" }
      - { series: 'mcp_lookout_certificate_expiry_timestamp_seconds{instance="a", upstream="shop", certificate="upstream"}', values: "864000" }
      - { series: 'mcp_lookout_certificate_expiry_timestamp_seconds{instance="a", upstream="wiki", certificate="upstream"}', values: "1728000" }
    alert_rule_test:
      - eval_time: 0m
        alertname: McpCertificateExpiring
        exp_alerts:
          - exp_labels: { upstream: shop, certificate: listener, severity: critical }
            exp_annotations:
              summary: "shop: the listener certificate has expired"
              runbook_url: docs/rules.md#certificate-expiring
          - exp_labels: { upstream: shop, certificate: upstream, severity: warning }
            exp_annotations:
              summary: "shop: the upstream certificate is running out"
              description: "Time left: 10d 0h 0m 0s. See `mcp-lookout rules certificate-expiring`."
              runbook_url: docs/rules.md#certificate-expiring

  - name: a troubled replica beside one that only had a hiccup
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-lookout", instance="bad"}', values: 1x15 0x5 }
      - { series: 'up{job="mcp-lookout", instance="good"}', values: 1x19 0 }
      - { series: 'mcp_lookout_connections_refused_total{instance="bad", reason="limit"}', values: 0+1x20 }
      - { series: 'mcp_lookout_connections_refused_total{instance="good", reason="limit"}', values: 0x17 3x2 }
      - { series: 'mcp_lookout_process_open_fds{instance="bad"}', values: 900x20 }
      - { series: 'mcp_lookout_process_open_fds{instance="good"}', values: 700x20 }
      - { series: 'mcp_lookout_process_max_fds{instance="bad"}', values: 1000x20 }
      - { series: 'mcp_lookout_process_max_fds{instance="good"}', values: 1000x20 }
      - { series: 'mcp_lookout_log_lines_dropped_total{instance="bad"}', values: 0x17 4x2 }
      - { series: 'mcp_lookout_log_lines_dropped_total{instance="good"}', values: 4x20 }
      - { series: 'mcp_lookout_config_reloads_total{instance="bad", result="error"}', values: 0x17 1x2 }
      - { series: 'mcp_lookout_config_reloads_total{instance="good", result="ok"}', values: 0x17 1x2 }
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="McpLookoutDown", instance="bad"}', value: 1 }
          - { labels: '{alertname="McpLookoutRefusingConnections", instance="bad"}', value: 1 }
          - { labels: '{alertname="McpLookoutDescriptorsLow", instance="bad"}', value: 1 }
          - { labels: '{alertname="McpLookoutDroppingLogLines", instance="bad"}', value: 1 }
          - { labels: '{alertname="McpLookoutReloadFailed", instance="bad"}', value: 1 }

  - name: a replica that is down pages only when no other serves its upstream
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-lookout", instance="a"}', values: 1x5 0x15 }
      - { series: 'mcp_lookout_check_state{job="mcp-lookout", instance="a", upstream="shop", check="transport", state="passed"}', values: 1x5 stale }
      - { series: 'up{job="mcp-lookout", instance="b"}', values: 1x20 }
      - { series: 'mcp_lookout_check_state{job="mcp-lookout", instance="b", upstream="shop", check="transport", state="passed"}', values: 1x20 }
      - { series: 'up{job="mcp-lookout", instance="c"}', values: 1x5 0x15 }
      - { series: 'mcp_lookout_check_state{job="mcp-lookout", instance="c", upstream="wiki", check="transport", state="passed"}', values: 1x5 stale }
    promql_expr_test:
      - expr: count by (instance, severity) (ALERTS{alertname="McpLookoutDown", alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{instance="a", severity="warning"}', value: 1 }
          - { labels: '{instance="c", severity="critical"}', value: 1 }

  - name: skipped audits are weighed against all replicas' traffic
    interval: 1m
    input_series:
      - { series: 'mcp_lookout_audit_skipped_total{job="many", instance="a", reason="budget"}', values: 0+10x20 }
      - { series: 'mcp_lookout_exchanges_total{job="many", instance="a", kind="mcp"}', values: 0+100x20 }
      - { series: 'mcp_lookout_audit_skipped_total{job="few", instance="a", reason="budget"}', values: 0+1x20 }
      - { series: 'mcp_lookout_exchanges_total{job="few", instance="a", kind="mcp"}', values: 0+2x20 }
      - { series: 'mcp_lookout_exchanges_total{job="few", instance="b", kind="mcp"}', values: 0+100x20 }
    alert_rule_test:
      - eval_time: 20m
        alertname: McpLookoutAuditSkipping
        exp_alerts:
          - exp_labels: { job: many, severity: warning }
            exp_annotations:
              summary: mcp-lookout skips the audit of 10% of the traffic
              runbook_url: docs/incidents.md#the-proxy-itself

  - name: no replica at all
    interval: 1m
    input_series:
      - { series: 'up{job="mcp-lookout", instance="a"}', values: 1x5 stale }
    alert_rule_test:
      - { eval_time: 8m, alertname: McpLookoutAbsent }
      - eval_time: 12m
        alertname: McpLookoutAbsent
        exp_alerts:
          - exp_labels: { job: mcp-lookout, severity: critical }
            exp_annotations:
              summary: Prometheus knows no replica of mcp-lookout
              runbook_url: docs/incidents.md#the-proxy-itself
