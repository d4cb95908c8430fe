"""Usage: licences.py PROGRAM CONDA_PREFIX OUT

Puts the licences of the program's libraries and Go modules in OUT/licences, and lists them in OUT/NOTICE.
"""

import json
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from install import linked_libraries

NOTICE = """This copy of Framewise comes with conda-forge's GPL build of FFmpeg. Using it asks nothing of you.
If you pass it on, the GPL covers the whole: give the licence's text, and the source of FFmpeg, its GPL
parts and this program. NVIDIA's libraries, if there are any, come under terms of their own.

The folder licences has the texts: for ONNX Runtime, for NVIDIA's libraries, and for all below. Each
conda-forge package holds, in info/recipe, the address of its source and how it was built.

"""
LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice|patents", re.IGNORECASE)
# These packages are parts of a larger build, and have their texts elsewhere in the prefix or in a sister package.
IN_PREFIX = {"libgcc": "share/licenses/gcc-libs", "libstdcxx": "share/licenses/libstdc++"}
SISTERS = {"libfreetype6": "freetype"}


def conda_packages(program: Path, prefix: Path, out: Path) -> Iterator[str]:
    shipped = {
        str((prefix / "lib" / name).resolve().relative_to(prefix)) for name in linked_libraries(program, prefix / "lib")
    }
    packages = {
        p["name"]: p for p in (json.loads(path.read_text()) for path in sorted(prefix.glob("conda-meta/*.json")))
    }
    for name, package in packages.items():
        if shipped.isdisjoint(package["files"]):
            continue
        cached = Path(packages[SISTERS.get(name, name)]["extracted_package_dir"], "info/licenses")
        texts = prefix / IN_PREFIX[name] if name in IN_PREFIX else cached
        licence = package["license"]
        if texts.is_dir():
            shutil.copytree(texts, out / name)
        else:
            licence += "; its text is in the package"
            print(f"warning: {name}'s licence is not in conda's cache; NOTICE says where it is", file=sys.stderr)
        address = f"https://conda.anaconda.org/conda-forge/{package['subdir']}/{package['fn']}"
        yield f"{name} {package['version']} ({licence}) {address}"


def go(*arguments: str | Path) -> str:
    return subprocess.run(["go", *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def go_modules(program: Path, out: Path) -> Iterator[str]:
    names = re.findall(r"^\tdep\t(\S+)", go("version", "-m", program), re.MULTILINE)
    listed = go("list", "-m", "-f", "{{.Path}} {{.Version}} {{.Dir}}", *names).splitlines()
    for line in [f"go {go('env', 'GOVERSION').split()[0]} {go('env', 'GOROOT')}", *listed]:
        name, version, folder = line.split(" ", 2)
        (out / name).mkdir(parents=True, exist_ok=True)
        for path in Path(folder).iterdir():
            if path.is_file() and LICENCE_FILE.match(path.name):
                shutil.copyfile(path, out / name / path.name)
        yield f"{name} {version}"


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    program, prefix, out = (Path(argument).resolve() for argument in sys.argv[1:])
    lines = [*conda_packages(program, prefix, out / "licences"), "", *go_modules(program, out / "licences/go-modules")]
    (out / "NOTICE").write_text(NOTICE + "\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
