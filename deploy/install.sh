#!/usr/bin/env bash
# Installs, upgrades or removes Hazecast on 64-bit Debian or Raspberry Pi OS. Safe to run again.
#
#   sudo deploy/install.sh                  install or upgrade from this checkout
#   sudo deploy/install.sh --wheels DIR     the same with no network, from a folder made by wheels.sh
#   sudo deploy/install.sh --uninstall      remove the program; configuration and data stay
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

# An image that is still being built has no running systemd.
service() {
    if [[ -d /run/systemd/system ]]; then systemctl "$@"; fi
}

check_machine() {
    [[ $(getconf LONG_BIT) == 64 ]] || fail "the model runtime needs a 64-bit system"
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || fail "needs Python 3.11 or later as $python"
    "$python" -c 'import ensurepip' 2>/dev/null || fail "needs Python's venv; run: apt install python3-venv"
}

# The new release is built and tried beside the old one, which runs on until one link is switched.
install_program() {
    local source=("$here/..") release
    [[ -z $wheels ]] || source=(--no-index --find-links "$wheels" hazecast)
    mkdir -p "$program"
    release=$(mktemp -d "$program/release-XXXXXX")
    # shellcheck disable=SC2064  # the folder's name is known now
    trap "rm -rf '$release'" EXIT
    chmod 755 "$release"
    "$python" -m venv "$release"
    "$release/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: \
        --constraint "$here/constraints.txt" "${source[@]}"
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
    [[ ! -e $unit ]] || service disable --now hazecast
    rm -rf "$unit" "$launcher" "$program"
    service daemon-reload
    echo "Hazecast is removed. Its user, $config and the data in $state are kept."
}

((EUID == 0)) || fail "run this as root, with sudo"
umask 022
wheels=
case "${1:-}" in
"") ;;
--wheels) wheels=$(realpath -e "${2:-}") || fail "--wheels needs the folder that wheels.sh made" ;;
--uninstall)
    uninstall
    exit
    ;;
*) fail "unknown option $1; use --wheels DIR or --uninstall" ;;
esac

check_machine
install_program
install_settings
service daemon-reload
service enable hazecast
service restart hazecast || echo "The agent did not start; see: journalctl -u hazecast" >&2
find "$program" -maxdepth 1 -name 'release-*' ! -path "$(readlink "$program/current")" -exec rm -rf {} +
echo "Installed $("$launcher" --version). Edit $config, then: sudo systemctl restart hazecast"
