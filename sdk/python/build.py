"""Builds the project in the working directory. Each step is `python build.py STEP WORK`, in this order."""

import ast
import hashlib
import os
import re
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path

SDK = Path(__file__).parent
ENTRY = "tools"
# The interpreter that componentize-py holds.
PYTHON_VERSION = "3.15"
IGNORED = shutil.ignore_patterns(".*", "__pycache__")


def dependencies(work: Path) -> None:
    """Installs the project's dependencies, unless they are the ones that it had last time."""
    manifest = Path("pyproject.toml")
    try:
        text = manifest.read_text(encoding="utf-8-sig") if manifest.exists() else ""
        wanted = tomllib.loads(text).get("project", {}).get("dependencies", [])
    except ValueError as error:
        sys.exit(f"{manifest}: {error}")
    if not isinstance(wanted, list) or not all(isinstance(item, str) for item in wanted):
        sys.exit(f"{manifest}: `dependencies` must be a list of strings")
    target, record = work / "dependencies/lib/site-packages", work / "dependencies/installed"
    if record.exists() and record.read_text(encoding="utf-8") == repr(wanted):
        return
    shutil.rmtree(record.parent, ignore_errors=True)
    target.mkdir(parents=True)
    if wanted:
        pip = [sys.executable, "-P", "-m", "pip", "install", "--quiet", "--no-compile"]
        pure = ["--only-binary=:all:", "--platform=any", "--implementation=py", f"--python-version={PYTHON_VERSION}"]
        command = [*pip, *pure, "--no-user", "--no-warn-conflicts", "--target", str(target), "--", *wanted]
        if subprocess.run(command, check=False).returncode != 0:
            sys.exit("A plugin's dependencies, and theirs, must each have a pure-Python wheel (`none-any.whl`).")
    # These name places on this machine.
    shutil.rmtree(target / "bin", ignore_errors=True)
    for file in [*target.glob("*.dist-info/direct_url.json"), *target.glob("*.dist-info/RECORD")]:
        file.unlink()
    record.write_text(repr(wanted), encoding="utf-8")


def imported_names(file: Path) -> Iterator[str]:
    """The top-level names that a file imports, anywhere in it."""
    try:
        tree = ast.parse(file.read_bytes(), str(file))
    except SyntaxError:
        # It may be newer than this Python. If it is wrong, the plugin's own says so.
        lines = file.read_bytes().splitlines()
        tree = ast.Module([node for line in lines for node in _statements(line)], [])
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
            yield node.module.partition(".")[0]


def _statements(line: bytes) -> list[ast.stmt]:
    try:
        return ast.parse(line.strip().removeprefix(b"lazy ").replace(b"import (", b"import _ #")).body
    except SyntaxError:
        return []


def stage(project: Path, into: Path) -> None:
    """Copies the modules and packages that the entry leads to. No other file of the project can reach a plugin."""
    shutil.rmtree(into, ignore_errors=True)
    shutil.copytree(SDK / "toolcell_sdk", into / "toolcell_sdk", ignore=IGNORED)
    waiting, seen = [ENTRY], {ENTRY, "toolcell_sdk", *sys.stdlib_module_names}
    while waiting:
        name = waiting.pop()
        module, package = project / f"{name}.py", project / name
        if module.is_file() and not (package / "__init__.py").is_file():
            files = [Path(shutil.copyfile(module, into / module.name))]
        elif any(package.rglob("*.py")):
            files = list(Path(shutil.copytree(package, into / name, ignore=IGNORED)).rglob("*.py"))
        else:
            continue
        found = {imported for file in files for imported in imported_names(file)} - seen
        seen |= found
        waiting += found


def explain(report: str) -> str:
    """The interpreter's traceback, without the frames and the causes that only tell how it was run."""
    # It warns of this in every build, and then finds the library all the same.
    report = re.sub(r"^WARN: Could not find the standard library.*\n", "", report)
    traceback = re.sub(
        r'^  File "(/0/toolcell_sdk/|/python/importlib/|<frozen ).*\n(    .*\n)*', "", report, flags=re.MULTILINE
    )
    ending = "\nCaused by:" if "Traceback" in report else "\nStack backtrace:"
    return traceback.partition(ending)[0].replace('File "/0/', 'File "').strip()


def digest(*folders: Path) -> str:
    total = hashlib.sha256()
    for file in sorted(file for folder in folders for file in folder.rglob("*")):
        if file.is_file() and "__pycache__" not in file.parts:
            total.update(os.fsencode(file) + hashlib.sha256(file.read_bytes()).digest())
    return total.hexdigest()


def component(work: Path) -> None:
    """Runs the project's top level in the interpreter, and snapshots it."""
    import componentize_py

    stage(Path(), work / "stage")
    # No two snapshots are alike, so a needless one would also make the host compile again.
    out, record = work / "component.wasm", work / "built-from"
    inputs = digest(work / "stage", work / "dependencies", SDK / "toolchain", SDK.parent / "wit")
    if out.exists() and record.exists() and record.read_text() == inputs:
        return
    record.unlink(missing_ok=True)
    # Without this, it would add the packages of whichever Python runs it.
    os.environ["VIRTUAL_ENV"] = str(work / "dependencies")
    sys.argv[1:] = ["--quiet", "--wit-path", str(SDK.parent / "wit"), "--world", "guest"]
    # Its usual name, `wit`, could be one of the project's.
    sys.argv += ["--bindings-module", "wit_world", "componentize"]
    sys.argv += ["toolcell_sdk._guest.main", "--python-path", str(work / "stage"), "-o", str(out)]
    try:
        componentize_py.script()
    except AssertionError as error:
        sys.exit(explain(str(error)))
    record.write_text(inputs)


if __name__ == "__main__":
    {"dependencies": dependencies, "component": component}[sys.argv[1]](Path(sys.argv[2]))
