"""The MCP server, through which an agent proposes plans, and runs those that a person approved."""
