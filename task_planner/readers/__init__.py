"""Text in, a footprint out: what a command, a query or a program would touch."""
