#!/usr/bin/env bash
# On a machine with a network, gathers all that a gateway without one needs into one folder.
#
#   deploy/wheels.sh DIR [aarch64|x86_64] [PYTHON_VERSION]
#
# Debian 12 has Python 3.11 and Debian 13 has 3.13. On the gateway: sudo DIR/install.sh --wheels DIR
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
folder=${1:?name the folder to fill}
machine=${2:-aarch64}
version=${3:-3.11}

# pip does not count an older manylinux as fitting a newer one, so each up to Debian 12's is named.
platforms=(--platform "manylinux2014_$machine")
for glibc in {17..36}; do platforms+=(--platform "manylinux_2_${glibc}_$machine"); done

rm -f "$folder"/hazecast-*.whl
python3 -m pip wheel --quiet --no-deps --wheel-dir "$folder" "$here/.."
python3 -m pip download --quiet --dest "$folder" --only-binary :all: "${platforms[@]}" \
    --python-version "$version" --constraint "$here/constraints.txt" "$folder"/hazecast-*.whl
cp "$here"/{install.sh,launcher.sh,constraints.txt,hazecast.service,hazecast.toml} "$folder"
echo "$folder is ready for Python $version on $machine."
