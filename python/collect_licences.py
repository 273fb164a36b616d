"""Adds the licences of an unpacked wheel's libraries, from the Debian packages that they came in.

Usage: collect_licences.py UNPACKED_WHEEL
"""

import re
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

# A header of each library that is compiled into the extension module.
HEADERS = [
    "CLI/CLI.hpp",
    "boost/beast.hpp",
    "eigen3/Eigen/Core",
    "nlohmann/json.hpp",
    "protozero/pbf_reader.hpp",
]

NOTICE = """\
This wheel carries the libraries below. Each one's copyright and licence is in the file of its package's name,
and the licences that those files refer to are in common-licenses.

The shared libraries, in asr.libs and asr, are the distribution's own builds, with only their names and
search paths changed. You may replace any of them with your own build. `apt-get source SOURCE=VERSION` fetches
their source code, and for Debian, so does https://snapshot.debian.org/package/SOURCE/VERSION/.

A build for GPUs also contains NVIDIA's CUDA runtime, which the CUDA Toolkit's licence allows to be
redistributed: https://docs.nvidia.com/cuda/eula/
It also contains NVIDIA's NVTX, under the Apache License 2.0 with LLVM exceptions.

PACKAGE SOURCE VERSION
"""


def output_of(*command: str) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def package_of(pattern: str) -> str:
    return output_of("dpkg-query", "--search", pattern).split(": ")[0].split(",")[0]


def main() -> None:
    wheel = Path(sys.argv[1])
    # auditwheel puts a hash into each name, as in libogg-1a2b3c4d.so.0.8.5.
    names = [re.sub(r"(-[0-9a-f]{8})+", "", library.name) for library in (wheel / "asr.libs").iterdir()]
    packages = {package_of(f"*/x86_64-linux-gnu/{name}") for name in [*names, "libgomp.so.1"]}
    packages |= {package_of(f"/usr/include/{header}") for header in HEADERS}

    folder = next(wheel.glob("*.dist-info")) / "licenses"
    shutil.copytree("/usr/share/common-licenses", folder / "common-licenses")
    for package in packages:
        name = package.split(":")[0]
        shutil.copy(f"/usr/share/doc/{name}/copyright", folder / name)
    (nanobind,) = [
        file for file in metadata.files("nanobind") or [] if file.match("*.dist-info/licenses/LICENSE")
    ]
    shutil.copy(nanobind.locate(), folder / "nanobind")
    sources = output_of(
        "dpkg-query", "--show", "--showformat=${Package} ${source:Package} ${source:Version}\n", *packages
    )
    (folder / "NOTICE").write_text(NOTICE + sources)


if __name__ == "__main__":
    main()
