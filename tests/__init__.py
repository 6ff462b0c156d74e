import logging

# Refusals are logged as warnings, and the tests provoke hundreds of them.
logging.getLogger("task_planner").addHandler(logging.NullHandler())
