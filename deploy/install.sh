#!/usr/bin/env bash
# Installs, upgrades or removes Hazecast on 64-bit Debian or Raspberry Pi OS. Safe to run again.
#
#   sudo deploy/install.sh               install or upgrade from this checkout
#   sudo DIR/install.sh                  the same with no network, from a folder made by wheels.sh
#   sudo deploy/install.sh --uninstall   remove the program; configuration and data stay
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
program=/opt/hazecast
config=/etc/hazecast/hazecast.toml
state=/var/lib/hazecast
unit=/etc/systemd/system/hazecast.service
launcher=/usr/local/bin/hazecast
python=${PYTHON:-/usr/bin/python3}

fail() {
    echo "error: $*" >&2
    exit 2
}

# An image that is still being built has no running systemd. There the unit is only enabled, for its first boot.
service() {
    if [[ -d /run/systemd/system ]]; then systemctl "$@"; fi
}

python_version() {
    "$python" -c 'import sysconfig; print(sysconfig.get_python_version())'
}

check_machine() {
    command -v systemctl >/dev/null || fail "needs systemd; without it, use deploy/docker"
    [[ $(getconf LONG_BIT) == 64 ]] || fail "the model runtime needs a 64-bit system"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "needs Python 3.11 or later as $python"
    "$python" -c 'import ensurepip' 2>/dev/null || fail "needs Python's venv; run: apt install python3-venv"
}

# The new release is built and tried beside the old one, which runs on until one link is switched.
install_program() {
    local release wheels=$here
    mkdir -p "$program"
    release=$(mktemp -d "$program/release-XXXXXX")
    # shellcheck disable=SC2064  # the folder's name is known now
    trap "rm -rf '$release'" EXIT
    chmod 755 "$release"
    "$python" -m venv "$release"
    if [[ -e $here/wheels.sh ]]; then # a checkout
        wheels=$release/wheels
        PYTHON=$python "$here/wheels.sh" "$wheels" "$(uname -m)" "$(python_version)" >/dev/null
    fi
    "$release/bin/python" -m pip install --quiet --disable-pip-version-check --no-index --find-links "$wheels" \
        --constraint "$here/constraints.txt" "$(echo "$wheels"/hazecast-*.whl)[modbus]" ||
        fail "nothing was changed; this machine needs wheels for $(uname -m) and Python $(python_version)"
    # The installer and the test suites of pandas and NumPy are a quarter of the whole.
    "$release/bin/python" -m pip uninstall --quiet --quiet --yes pip setuptools
    find "$release"/lib/*/site-packages/{pandas,numpy} -name tests -type d -prune -exec rm -rf {} +
    # The models run on the processor, and the check below shows that they still do.
    rm -rf "$release/wheels" "$release"/lib/*/site-packages/ai_edge_litert/{tools,libLiteRtWebGpuAccelerator.so}
    "$release/bin/hazecast" model info >/dev/null
    trap - EXIT
    ln -sfn "$release" "$program/next"
    mv -T "$program/next" "$program/current"
}

install_settings() {
    getent passwd hazecast >/dev/null ||
        useradd --system --user-group --home-dir "$state" --shell /usr/sbin/nologin hazecast
    install -d -m 750 -o hazecast -g hazecast "$state"
    install -d -m 750 -g hazecast "$(dirname "$config")"
    [[ -e $config ]] || install -m 640 -g hazecast "$here/hazecast.toml" "$config"
    install -D -m 644 "$here/hazecast.service" "$unit"
    install -D -m 755 "$here/launcher.sh" "$launcher"
}

uninstall() {
    if [[ -e $unit ]]; then
        service stop hazecast
        systemctl --quiet disable hazecast
    fi
    rm -rf "$unit" "$launcher" "$program"
    service daemon-reload
    echo "Hazecast is removed. Its user, $config and the data in $state are kept."
}

((EUID == 0)) || fail "run this as root, with sudo"
umask 022
case "${1:-}" in
"") ;;
--uninstall)
    uninstall
    exit
    ;;
*) fail "unknown option $1; the only one is --uninstall" ;;
esac

check_machine
install_program
install_settings
service daemon-reload
systemctl --quiet enable hazecast
service restart hazecast || echo "The agent did not start; see: journalctl -u hazecast" >&2
find "$program" -maxdepth 1 -name 'release-*' ! -path "$(readlink "$program/current")" -exec rm -rf {} +
echo "Installed $("$launcher" --version). Edit $config, then: sudo systemctl restart hazecast"
