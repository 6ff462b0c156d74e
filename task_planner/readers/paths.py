"""What a path is, from its text alone: POSIX, macOS and Windows, whichever system runs this."""

import posixpath
import re
from collections.abc import Iterable
from functools import cache

from ..base.hints import Literal

Reach = Literal["root", "home", "system"]
PLACES = {"root": "the whole file system", "home": "a home folder", "system": "a system folder"}

# An entry that starts at a root or at `~` covers all below it. Any other matches whole
# components at any depth.
SYSTEM_PATHS = (
    *"/etc /bin /sbin /boot /dev /lib /lib32 /lib64 /proc /sys /usr/bin /usr/sbin /usr/lib".split(),
    *"/usr/lib64 /usr/libexec /usr/local/bin /usr/local/sbin /var/spool/cron /System".split(),
    *("/Library", "C:/Windows", "C:/Program Files", "C:/Program Files (x86)"),
)
STARTUP_PATHS = (
    *"~/.bashrc ~/.bash_profile ~/.bash_login ~/.profile ~/.zshrc ~/.zshenv ~/.zprofile".split(),
    *"~/.config/autostart ~/Library/LaunchAgents .git/hooks".split(),
)
SECRET_PATHS = (
    *"/etc/shadow /etc/gshadow /etc/master.passwd /etc/ssl/private".split(),
    *".ssh id_rsa id_dsa id_ecdsa id_ed25519 .gnupg .aws .azure .config/gcloud".split(),
    *".kube/config .docker/config.json .config/gh/hosts.yml .netrc _netrc .pgpass".split(),
    *".git-credentials .pypirc ~/.npmrc .vault-token .password-store Library/Keychains".split(),
    "C:/Windows/System32/config",
)
_PUBLIC = r"\.pub$|/known_hosts$|\.(ssh|aws)/config$|/authorized_keys2?$"
_STREAM = r"/dev/(null|zero|u?random|std(in|out|err)|tty|(fd|pts|shm|tcp|udp)/.*)|nul|\$null"

_SYSTEM_FOLDERS = frozenset(
    [
        *"/etc /bin /sbin /boot /dev /lib /lib32 /lib64 /opt /proc /run /srv /sys /usr".split(),
        *"/usr/bin /usr/sbin /usr/lib /usr/lib64 /usr/libexec /usr/local /usr/share".split(),
        *"/var /var/lib /mnt /media /system /library /applications /volumes /private".split(),
        *("/system/library", "c:/windows", "c:/windows/system32", "c:/windows/syswow64"),
        *("c:/program files", "c:/program files (x86)", "c:/programdata"),
    ]
)
_VARIABLES = {
    "home": "~",
    "userprofile": "~",
    "homepath": "~",
    "systemdrive": "c:",
    "homedrive": "c:",
    "systemroot": "c:/windows",
    "windir": "c:/windows",
    "programfiles": "c:/program files",
    "programfiles(x86)": "c:/program files (x86)",
    "programdata": "c:/programdata",
}
_VARIABLE = r"(?i)(?:%homedrive%)?%([\w()]+)%|\$(?:env:)?(\w+)|\$\{(?:env:)?([\w()]+)\}"
_PREFIX = r"(?i)file://(?:localhost)?(?:/(?=[a-z]:))?|//[?.]/(?=[a-z]:)"
_ALIAS = r"/private(?=/(?:etc|var)(?:/|$))|(?:/mnt/|/cygdrive/|/(?=[c-h]))([a-z])(?=/|$)"
_HOME = r"(?:~[\w.-]*|/root|/var/root|(?:/home|/users|[a-z]:/users)/[^/]+)(?=/|$)"
_VOLUME = r"/volumes/[^/]+$"  # a drive, on macOS
_RESPELT = frozenset("\\$%~")
# `user@host:` as rsync has it, or a drive that another Windows machine shares.
_MACHINE = r"(?!file:|[A-Za-z]:)[\w.@-]+:(?!//)(?=[/~]|$)|[\\/]{2}[\w.-]+[\\/][A-Za-z]\$"
_DISK = (
    r"(?i)/dev/(?:[shv]d|xvd|nvme|mmcblk|r?disk|mapper/|md|dm-|loop|a?da\d|vg|root)"
    r"|\\\\\.\\physicaldrive|[a-z]:$"
)
# Files that hold secrets wherever they lie, and what is named like them and holds none.
_SECRET_FILE = r"""(?x)(?:^|/)(?:\.env(?:rc|[.*_-][^/]*)?
    |[^/]*\.(?:env|pem|key|p12|pfx|jks|ppk|tfstate)
    |\.?(?:secrets?|credentials)\.(?:json|ya?ml|toml|ini)|service[-_]?account[^/]*\.json|\.npmrc
    |\.htpasswd|\.my\.cnf|\.s3cfg|\.dev\.vars|kubeconfig|proc/[^/]+/environ|run/secrets/.+)$"""
_NO_SECRET = (
    r"example|sample|template|schema|\.(?:dist|tpl|defaults?|[jt]s)$|pub|cert|chain|^ca\b|crt"
)
_SECRET_CLUES = (
    "env|pem|key|p12|pfx|jks|ppk|tfstate|secret|cred|account|[vmti]rc|pass|cnf|s3cfg|vars|config|shadow"
    "|ss[hl]|id_|gnupg|aws|azure|token"
)
_EVERYTHING = frozenset(["*", "**", ".*", "*.*", "{*,.*}", "{.*,*}", "{,.}*", ".[!.]*", ".[^.]*"])


def normalize(path: str) -> str:
    """Return one spelling of a path: forward slashes, no `.` or inner `..`, `~` for `$HOME`.

    A path on a Windows drive is put in lower case. Links are not followed.
    """
    path = path.strip().replace("\\", "/")
    if path[:2].lower() in ("fi", "//") and (prefix := re.match(_PREFIX, path)):
        path = path[prefix.end() :]
    if path[:1] in ("$", "%") and (variable := re.match(_VARIABLE, path)):
        rest = path[variable.end() :]
        name = (variable[1] or variable[2] or variable[3]).lower()
        if name in _VARIABLES and rest[:1] in ("", "/"):
            path = _VARIABLES[name] + rest
    if _has_drive(path):
        # Windows ignores case, and dots and spaces at the end of a name.
        names = [name.rstrip(". ") or name for name in path[2:].lower().split("/")]
        return path[:2].lower() + _collapse("/" + "/".join(names))
    if path.startswith("~"):
        home = path.partition("/")[0]
        path = _collapse("/home/" + path)
        return path[6:] if f"{path}/".startswith(f"/home/{home}/") else path
    return _collapse(path) if path else ""


def _has_drive(path: str) -> bool:
    return path[1:3] in (":", ":/") and path[0].isascii() and path[0].isalpha()


def _collapse(path: str) -> str:
    path = posixpath.normpath(path)
    return path[1:] if path.startswith("//") else path


def _folded(path: str) -> str:
    """Return the spelling by which well-known places are compared."""
    path = normalize(path).lower()
    if path[:1] == "/" and (alias := re.match(_ALIAS, path)):
        return (alias[1] + ":" if alias[1] else "") + (path[alias.end() :] or "/")
    return path


def reach(path: str) -> Reach | None:
    """Say whether a path is the root, a home folder or a system folder, or all that is in one."""
    if (":" in path[2:] or "$" in path[2:]) and (machine := re.match(_MACHINE, path)):
        path = path[machine.end() :] or ("~" if machine[0].endswith(":") else "/")
    names = _folded(path).split("/")
    while len(names) > 1 and names[-1] in _EVERYTHING:
        names.pop()
    folder = "/".join(names)
    if not path.strip():
        return None
    if folder in ("", "/") or (_has_drive(folder) and len(folder) < 4) or re.match(_VOLUME, folder):
        return "root"
    if folder in ("/home", "/users", "c:/users") or re.fullmatch(_HOME, folder):
        return "home"
    return "system" if folder in _SYSTEM_FOLDERS else None


def is_absolute(path: str) -> bool:
    """Say whether a normalized path starts at a root or a home folder."""
    return path.startswith(("/", "~")) or _has_drive(path)


def is_stream(path: str) -> bool:
    """Say whether a path is a device such as `/dev/null`, which holds nothing to harm."""
    may_be = "dev" in path or path[-4:].lower() in ("nul", "null")
    return may_be and re.fullmatch(_STREAM, normalize(path).lower()) is not None


def is_disk(path: str) -> bool:
    """Say whether a path is a storage device."""
    return (path[:1] in "/\\" or len(path) == 2) and re.match(_DISK, path) is not None


def is_rooted(path: str) -> bool:
    """Say whether a path, as it is written, does not start at the working folder."""
    return path.startswith(("/", "\\", "~", "$", "%", "`")) or path[1:2] == ":"


def below(folder: str, path: str) -> str:
    """Return `path` as seen from outside, when `folder` is the working folder."""
    if not folder or is_rooted(path):
        return path
    return folder if path == "." else f"{folder.rstrip('/')}/{path}"


def made_on_the_way(path: str) -> list[str]:
    """Return the folders that `mkdir -p` may make on its way, if they are below the present one."""
    names = [] if is_rooted(path) or type(path) is not str else path.rstrip("/").split("/")[:20]
    return ["/".join(names[:end]) for end in range(1, len(names)) if names[end - 1].strip(".")]


def holds_secrets(path: str) -> bool:
    """Say whether a file is one that keys or passwords are kept in."""
    if not re.search(_SECRET_CLUES, path := path[-1000:].lower().replace("\\", "/")):
        return False
    if re.search(_SECRET_FILE, path):
        name = path.rpartition("/")[2]
        return "priv" in name or not re.search(_NO_SECRET, name)
    return _secret_places().find(path) is not None and not is_public(path)


def is_env_file(path: str) -> bool:
    """Say whether a file is a `.env`, which no repository has a copy of."""
    is_copy = path.endswith((".bak", ".backup", ".old", ".orig", ".new", ".tmp"))
    return ".env" in path and not is_copy and holds_secrets(path)


@cache
def _secret_places() -> "PathSet":
    return PathSet(SECRET_PATHS)


def is_public(path: str) -> bool:
    """Say whether a file that lies among secrets is none itself, such as a public key."""
    return re.search(_PUBLIC, normalize(path)) is not None


class PathSet:
    """Paths that are matched by whole components, in any case and spelling."""

    def __init__(self, entries: Iterable[str]) -> None:
        self._anchored: dict[str, str] = {}
        self._anywhere: dict[str, str] = {}
        for entry in entries:
            if folded := _folded(entry):
                if is_absolute(folded):
                    self._anchored[folded.rstrip("/") + "/"] = entry
                else:
                    self._anywhere[f"/{folded}/"] = entry
        self._prefixes = tuple(self._anchored)
        self._names = {key.split("/")[-2] for key in (*self._anchored, *self._anywhere)}

    def may_hold(self, path: str) -> bool:
        """Say False where a glance shows that `find` would find nothing."""
        names = self._names
        if "~" in names or "c:" in names or ":/" in path or not _RESPELT.isdisjoint(path):
            return True
        return not names.isdisjoint(path.lower().strip().split("/"))

    def find(self, path: str) -> str | None:
        """Return the entry that `path` is or lies below."""
        if not self.may_hold(path):
            return None
        path = _folded(path) + "/"
        if path.startswith("../"):
            # Enough of these reach the root from anywhere; a single one is a sibling folder.
            inner = path.lstrip("./")
            path = "/" + inner if path.startswith("../../") and f"/{inner}" in path else path
        home = re.match(_HOME, path)
        for spelling in (path, "~" + path[home.end() :]) if home else (path,):
            if spelling.startswith(self._prefixes):
                return next(v for k, v in self._anchored.items() if spelling.startswith(k))
        path = "/" + path
        for key, entry in self._anywhere.items():
            if key in path:
                return entry
        return None
