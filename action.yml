name: mcp-lookout
description: Audits an MCP server while a test runs through the proxy, or with the probe's own requests
inputs:
  upstream:
    description: The server's MCP endpoint
    required: true
  test:
    description: A shell command that connects to $MCP_URL. Without one, the server is probed
  baseline:
    description: An earlier report.json. Only findings that it lacks fail the job
  config:
    description: A TOML file with expectations, rule settings and silences
  pin:
    description: The pin file, at whose lines SARIF results are placed
  fail-on:
    description: error or warning
    default: error
  require:
    description: Checks that must have been checked, with commas between them
  report-folder:
    description: Where report.json, report.html, report.sarif and junit.xml are written
    default: mcp-lookout-report
runs:
  using: composite
  steps:
    - name: Install mcp-lookout unless it is on the PATH
      shell: bash
      run: command -v mcp-lookout || cargo install --locked --path "$GITHUB_ACTION_PATH"
    - name: Audit
      shell: bash
      # Inputs reach the script as variables, so that none of them is read as code.
      env:
        UPSTREAM: ${{ inputs.upstream }}
        TEST: ${{ inputs.test }}
        BASELINE: ${{ inputs.baseline }}
        CONFIG: ${{ inputs.config }}
        PIN: ${{ inputs.pin }}
        FAIL_ON: ${{ inputs.fail-on }}
        REQUIRE: ${{ inputs.require }}
        REPORTS: ${{ inputs.report-folder }}
      run: '"$GITHUB_ACTION_PATH/deploy/github-action"'
