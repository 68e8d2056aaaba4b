"""Virtual environments that are built once for each requirements file, and cached."""

import fcntl
import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path


def with_packages(requirements, pip_options):
    """Returns the Python of an environment that has these requirements, building it on first use."""
    digest = hashlib.sha256(Path(requirements).read_bytes() + repr((sys.version, pip_options)).encode()).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pdffleet")
    cache.mkdir(parents=True, exist_ok=True)
    home = cache / digest[:16]
    with open(home.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (home / "complete").exists():
            print(f"Installing {requirements} into {home}; this happens once.", file=sys.stderr)
            venv.create(home, clear=True, symlinks=True, with_pip=True)
            pip = [home / "bin/python", "-m", "pip", "install", "-q", *pip_options, "-r", requirements]
            if subprocess.run(pip, stdout=sys.stderr, stdin=subprocess.DEVNULL).returncode:
                sys.exit(f"The packages of {requirements} could not be installed.")
            (home / "complete").touch()
    return str(home / "bin/python")
