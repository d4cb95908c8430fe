"""Copies a built program and the libraries that it loads into a prefix, which can then be moved anywhere."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

RUN_PATH = b"$ORIGIN/../lib/framewise"
COMPLETIONS = {
    "bash": "share/bash-completion/completions/framewise",
    "zsh": "share/zsh/site-functions/_framewise",
    "fish": "share/fish/vendor_completions.d/framewise.fish",
}
# All that an installation owns. The program comes last, once its libraries are there.
OWNED = ["lib/framewise", "share/doc/framewise", *COMPLETIONS.values(), "bin/framewise"]
# NVIDIA's wheels bring these, and nothing loads them.
UNUSED = re.compile(r"libnvblas|\.alt\.")


def output(*command: str | Path) -> str:
    """Runs a command where neither LD_LIBRARY_PATH nor the user's language can change its answer."""
    return subprocess.run(
        command, env={"PATH": os.environ["PATH"]}, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def linked_libraries(program: Path, folder: Path) -> list[Path]:
    """Returns the libraries that the program loads from the folder at its start, relative to that folder."""
    paths = [Path(path) for path in re.findall(r"=> (/.*) \(0x", output("ldd", program))]
    named = [path.parent.resolve() / path.name for path in paths]
    return [path.relative_to(folder.resolve()) for path in named if path.is_relative_to(folder.resolve())]


def relocated(program: Path) -> bytes:
    """Overwrites the program's run path, which is always the longer. Linking anew would compile all C code again."""
    found = re.search(r"\(RUNPATH\).*?\[(.*)\]", output("readelf", "-d", program))
    old, image = b"\0" + os.fsencode(found[1] if found else "") + b"\0", program.read_bytes()
    if len(old) < len(RUN_PATH) + 2 or image.count(old) != 1:
        sys.exit(f"{program} has no run path to replace: build it with make")
    return image.replace(old, (b"\0" + RUN_PATH).ljust(len(old), b"\0"))


def write(path: Path, content: bytes, mode: int) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    path.chmod(mode)


def assemble(tree: Path, program: Path, ffmpeg: Path, ort: Path, docs: Path) -> None:
    write(tree / "bin/framewise", relocated(program), 0o755)
    opened = [Path(path.name) for path in ort.glob("*.so*") if not UNUSED.search(path.name)]
    for folder, names in ((ffmpeg, linked_libraries(program, ffmpeg)), (ort, opened)):
        for name in names:
            target = tree / "lib/framewise" / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(folder / name, target)
    shutil.copytree(docs, tree / "share/doc/framewise", copy_function=shutil.copyfile)
    # Running the copy also shows that it is whole, before it replaces another.
    for shell, script in COMPLETIONS.items():
        write(tree / script, output(tree / "bin/framewise", "completion", shell).encode(), 0o644)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("program", "ffmpeg", "ort", "docs"):
        parser.add_argument(name, type=Path)
    parser.add_argument("prefix")
    parser.add_argument("--destdir", default="")
    args = parser.parse_args()
    if not args.prefix:
        sys.exit("PREFIX is empty")
    prefix = Path(args.destdir + os.path.abspath(os.path.expanduser(args.prefix)))
    os.umask(0o022)
    prefix.mkdir(parents=True, exist_ok=True)
    # Files are renamed, never overwritten, so a run that has the old ones loaded goes on.
    with tempfile.TemporaryDirectory(prefix=".framewise-", dir=prefix, ignore_cleanup_errors=True) as work:
        assemble(Path(work), args.program, args.ffmpeg, args.ort, args.docs)
        for number, name in enumerate(OWNED):
            (prefix / name).parent.mkdir(parents=True, exist_ok=True)
            if os.path.lexists(prefix / name):
                shutil.move(prefix / name, Path(work, f"old-{number}"))
            shutil.move(Path(work, name), prefix / name)
    print(f"Installed {prefix}/bin/framewise")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"cannot install: {error}")
