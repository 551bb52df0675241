"""Set up .venv, then open or test the notebooks. Needs only Python and pip.

python run.py lab  [JupyterLab options]
python run.py test [pytest options]
"""

import os
import signal
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
SCRIPTS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(SCRIPTS / "python")
COMMANDS = {
    "lab": ["jupyterlab", "--LabApp.default_url=/lab/tree/notebooks/00_choose_your_data.ipynb"],
    "test": ["pytest", "--nbmake", "--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"],
}


def install() -> None:
    """Install the project, unless that was done since its requirements last changed."""
    stamp = ENVIRONMENT / "installed-from.toml"
    requirements = (ROOT / "pyproject.toml").read_bytes()
    if stamp.exists() and stamp.read_bytes() == requirements:
        return
    print("Installing into .venv. This happens once.", flush=True)
    venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "uv"], check=True)
    uv_install = [PYTHON, "-m", "uv", "pip", "install", "--quiet", "--compile-bytecode"]
    subprocess.run([*uv_install, "--python", PYTHON, "--editable", str(ROOT)], check=True)
    stamp.write_bytes(requirements)


def main(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        sys.exit(__doc__)
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Linear Returns needs Python 3.11 or later.")
    install()
    variables = dict(os.environ, PATH=f"{SCRIPTS}{os.pathsep}{os.environ.get('PATH', '')}")
    # Kernels start in notebooks/, where a relative path would mean something else.
    for name in ("LINEAR_RETURNS_DATA", "LINEAR_RETURNS_HOME"):
        if variables.get(name, "") not in ("", "simulated", "wiki"):
            variables[name] = str(Path(variables[name]).expanduser().resolve())
    command = [PYTHON, "-m", *COMMANDS[arguments[0]], *arguments[1:]]
    with subprocess.Popen(command, cwd=ROOT, env=variables) as child:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the child's to answer.
        signal.signal(signal.SIGTERM, lambda *_: child.terminate())
        return child.wait()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
