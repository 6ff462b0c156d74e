"""JSON Schema, and the tools that it describes."""
