"""The names of plans, none of which leads outside the folder."""

import os
import re
import stat
import unicodedata

from ...base.text import brief
from ...errors import Refusal, did_you_mean
from ...plan.masking import masker_of
from ...plan.plan import TaskPlan

_NAME = re.compile(r"\w[\w .-]{0,199}")
_SUFFIX = ".json"


def name_for(plan: TaskPlan) -> str:
    """Return words of the title, and enough of the id that no two plans share a name."""
    title = unicodedata.normalize("NFKD", masker_of(plan)(plan.title)[:200])
    words = re.findall("[a-z0-9]+", title.encode("ascii", "ignore").decode().lower())
    return f"{'-'.join(words)[:40].rstrip('-') or 'plan'}-{plan.task_id[:8]}"


def path_in(folder: str, name: str) -> str:
    return os.path.join(folder, name + _SUFFIX)


def find(folder: str, name: str) -> str:
    """Return the path of the plan with this name, or raise `Refusal`."""
    if not _NAME.fullmatch(name):
        raise Refusal("invalid", f"{brief(name)} is no name of a plan; propose_plan returns one")
    file, files = name + _SUFFIX, os.listdir(folder)
    if file not in files:  # so no other spelling and no device is ever opened
        names = (other.removesuffix(_SUFFIX) for other in files if other.endswith(_SUFFIX))
        raise Refusal("not_found", f"there is no plan {brief(name)}{did_you_mean(name, names)}")
    for other in files:
        # The journal, the lock and the scratch files are named after the plan.
        is_its_own = f"{other}.".lstrip(".").lower().startswith(f"{file.lower()}.")
        if is_its_own and not _is_plain(os.path.join(folder, other)):
            raise Refusal("invalid", f"{brief(other)} is a link or no plain file, so is not used")
    return path_in(folder, name)


def _is_plain(path: str) -> bool:
    try:
        status = os.lstat(path)
    except FileNotFoundError:  # a scratch file of a run
        return True
    return stat.S_ISREG(status.st_mode) and status.st_nlink <= 1
