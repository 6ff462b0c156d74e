"""`python -m task_planner`."""

import sys

if __name__ == "__main__":
    try:
        from .cli import main
    except ModuleNotFoundError as error:
        if error.name != f"{__package__}.cli":
            raise
        print(f"This copy of {__package__} has no cli folder, so no command line.", file=sys.stderr)
        sys.exit(2)
    sys.exit(main())
