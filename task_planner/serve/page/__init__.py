"""The review page: the plans of a folder in a browser, and the decisions on them."""
