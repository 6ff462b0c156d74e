"""`python -m task_planner`, and the script that an installed hook runs."""

import os
import sys
from importlib import import_module

if __name__ == "__main__":
    if not (package := __package__):
        # Last, so that nothing beside the package can stand in for a standard module.
        parent, package = os.path.split(os.path.dirname(os.path.abspath(__file__)))
        sys.path.append(parent)
    try:
        main = import_module(f"{package}.cli").main
    except ModuleNotFoundError as error:
        if error.name != f"{package}.cli":
            raise
        print(f"This copy of {package} has no cli folder, so no command line.", file=sys.stderr)
        sys.exit(2)
    code = main()
    if code == 0 and sys.argv[1:2] == ["hook"]:  # an agent waits, so Python need not tidy up
        print(end="", flush=True)
        os._exit(0)
    sys.exit(code)
