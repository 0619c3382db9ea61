"""The steps of the actions `check` and `rerun`. `python -I FOLDER STEP` runs the module of that name.

Only that module is imported, as `install` and `rerun` run where Boundline is not installed.
"""

import importlib
import sys

from runner import ActionError, annotate


def main(step: str) -> int:
    try:
        exit_code: int = importlib.import_module(step).main()
    except ActionError as error:
        annotate("error", str(error))
        return 2
    return exit_code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
