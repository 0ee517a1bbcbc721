"""Measures the text rules on the tool lists of published MCP servers."""
