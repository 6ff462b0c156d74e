"""Signatures by OpenSSH's `ssh-keygen -Y`, as git makes them. Imported only when one is used."""

import errno
import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..base.jsontext import read_text
from ..base.system import installed
from ..base.text import brief, visible
from ..errors import PlanFormatError, Refusal

NAMESPACE = "task-planner"  # so that no signature of a commit or a file passes for an approval
_PATIENCE = 300  # seconds, in which a person may have to type a passphrase or touch a key


class Signer(NamedTuple):
    name: str  # one that the file of allowed signers gives the key
    identities: frozenset[str]  # the key's fingerprint, and its owner if the file names one


def sign(message: str, key: str | os.PathLike[str]) -> str:
    """Return the signature, by a private key or by the agent that holds a public key's."""
    path = os.path.abspath(os.path.expanduser(key))
    with tempfile.TemporaryDirectory() as folder:
        # In a file, since standard input is where a passphrase would be read from.
        Path(folder, "approval").write_bytes(message.encode())
        done = _keygen(folder, "", "sign", "-n", NAMESPACE, "-f", path, "approval")
        if done.returncode:
            said = (done.stderr.strip().splitlines() or ["ssh-keygen failed"])[-1]
            raise _refusal(f"cannot sign with {visible(os.fspath(key))}: {visible(said)}")
        return Path(folder, "approval.sig").read_text("ascii")


def verify(message: str, signature: str, claimed: str, allowed_signers: str) -> Signer | str:
    """Return who signed, or else what is wrong. Raises `Refusal` if that cannot be found out."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "signers").write_bytes(_read_signers(allowed_signers))
        Path(folder, "signature").write_bytes(signature.encode("ascii", "replace"))
        signed, listed = ("-s", "signature", "-n", NAMESPACE), ("-f", "signers")
        owners = _keygen(folder, "", "find-principals", *signed[:2], *listed).stdout.splitlines()
        claims = [claimed] if claimed.isprintable() and 0 < len(claimed) < 256 else []
        for name in dict.fromkeys(claims + owners if owners else []):
            done = _keygen(folder, message, "verify", *signed, *listed, "-I", name)
            if done.returncode:
                continue
            if claims and name != claimed:
                taken = _keygen(folder, "", "match-principals", *listed, "-I", claimed)
                if not taken.returncode:
                    return f"is signed with the key of {brief(name)}"
            # A pattern such as *@example.com stands for many people.
            owner = [] if re.search("[*?]", owners[0]) else [owners[0]]
            return Signer(name, frozenset([done.stdout.split()[-1], *owner]))
        if _keygen(folder, message, "check-novalidate", *signed).returncode:
            return "does not match its signature, so it was edited or is another plan's"
        return f"is signed with a key that {visible(allowed_signers)} does not allow"


def _read_signers(path: str) -> bytes:
    """`ssh-keygen` would take a byte order mark for a part of the first name."""
    try:
        return read_text(path).replace("\r\n", "\n").replace("\r", "\n").encode()
    except OSError as error:
        raise _refusal(f"cannot read allowed_signers, {visible(path)}: {error.strerror}") from None
    except PlanFormatError as error:
        raise _refusal(f"cannot read allowed_signers, {error}") from None


def _keygen(folder: str, text: str, *arguments: str) -> "subprocess.CompletedProcess[str]":
    try:
        if not (program := installed("ssh-keygen")):
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return subprocess.run(
            [program, "-Y", *arguments],
            cwd=folder,
            input=text,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_PATIENCE,
        )
    except OSError as error:
        cause = f"signatures need ssh-keygen, which cannot be run ({error.strerror})"
        raise _refusal(f"{cause}; install OpenSSH 8.2 or later") from None
    except subprocess.TimeoutExpired:
        raise _refusal(f"ssh-keygen did not answer in {_PATIENCE} seconds") from None


def _refusal(cause: str) -> Refusal:
    return Refusal("not_approved", cause)
