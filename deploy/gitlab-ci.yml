# A GitLab job to extend; docs/guides/ci.md shows how. Its image needs mcp-lookout on the PATH.
.mcp-lookout:
  variables:
    # The server's MCP endpoint.
    MCP_UPSTREAM: ""
    # A shell command that connects to $MCP_URL. Without one, the server is probed.
    MCP_TEST: ""
    # An earlier report.json. Only findings that it lacks fail the job.
    MCP_BASELINE: ""
    MCP_FAIL_ON: error
    # Checks that must have been checked, with commas between them.
    MCP_REQUIRE: ""
  script:
    - |
      reports=mcp-lookout-report
      mkdir -p "$reports"
      rm -f "$reports/report.json"
      set -- --fail-on "$MCP_FAIL_ON" ${MCP_BASELINE:+--baseline "$MCP_BASELINE"} ${MCP_REQUIRE:+--require "$MCP_REQUIRE"}
      status=0
      if [ -n "$MCP_TEST" ]; then
        mcp-lookout run --upstream "$MCP_UPSTREAM" "$@" --format json --output "$reports/report.json" -- sh -ec "$MCP_TEST" || status=$?
      else
        mcp-lookout probe "$MCP_UPSTREAM" "$@" --format json --output "$reports/report.json" || status=$?
      fi
      if [ -e "$reports/report.json" ]; then
        mcp-lookout report "$reports/report.json" "$@" --format html >"$reports/report.html" 2>/dev/null || [ $? = 1 ]
        mcp-lookout report "$reports/report.json" "$@" --format junit >"$reports/junit.xml" 2>/dev/null || [ $? = 1 ]
      fi
      exit "$status"
  artifacts:
    when: always
    paths:
      - mcp-lookout-report/
    reports:
      junit: mcp-lookout-report/junit.xml
