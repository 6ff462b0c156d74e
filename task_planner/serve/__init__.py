"""Serving agents and people: the hook, the MCP server and the review page."""
