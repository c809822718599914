#!/usr/bin/env bash
# Gathers all that a gateway needs into one folder, which then installs with no network.
#
#   deploy/wheels.sh DIR [aarch64|x86_64] [PYTHON_VERSION]
#
# Debian 12 has Python 3.11 and Debian 13 has 3.13. On the gateway: sudo DIR/install.sh
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
folder=${1:?name the folder to fill}
machine=${2:-aarch64}
version=${3:-3.11}

# pip does not count an older manylinux as fitting a newer one, so each up to Debian 12's is named.
platforms=(--platform "manylinux2014_$machine")
for glibc in {17..36}; do platforms+=(--platform "manylinux_2_${glibc}_$machine"); done

# Built from a copy: a build in the checkout would pack the leftovers of earlier ones, and leave its own.
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/source"
cp -r "$here"/../{pyproject.toml,setup.py,README.md,agent,training} "$scratch/source"
"${PYTHON:-python3}" -m venv "$scratch/tools"
pip=("$scratch/tools/bin/python" -m pip --quiet --disable-pip-version-check)
"${pip[@]}" wheel --no-deps --wheel-dir "$scratch" "$scratch/source"

rm -f "$folder"/hazecast-*.whl
"${pip[@]}" download --dest "$folder" --only-binary :all: "${platforms[@]}" \
    --python-version "$version" --constraint "$here/constraints.txt" "$(echo "$scratch"/hazecast-*.whl)[modbus]"
cp -r "$here"/{install.sh,launcher.sh,constraints.txt,hazecast.service,hazecast.toml,mosquitto} "$folder"
echo "$folder is ready for Python $version on $machine."
