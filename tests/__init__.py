import atexit
import logging
import os
import shutil
import signal
import tempfile

# Refusals are logged as warnings, and the tests provoke hundreds of them.
logging.getLogger("task_planner").addHandler(logging.NullHandler())

# Without bytecode, each of hundreds of subprocesses would compile the package anew.
# Where none may be written beside the sources, they share some that lasts for this run.
if os.environ.pop("PYTHONDONTWRITEBYTECODE", None):
    os.environ["PYTHONPYCACHEPREFIX"] = tempfile.mkdtemp(prefix="bytecode-")
    atexit.register(shutil.rmtree, os.environ["PYTHONPYCACHEPREFIX"], ignore_errors=True)

# A background job starts with Ctrl-C ignored, and would hand that on to the processes under test.
if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)
