"""A guard on each tool call of a coding agent, and a record of what the call changed.

It starts anew for every call, so nothing here may import more than that call needs.
"""
