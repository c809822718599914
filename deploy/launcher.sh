#!/bin/sh
# The `hazecast` command on a gateway. What root makes in the state folder is handed to the agent's user.
[ "$(id -u)" = 0 ] || exec /opt/hazecast/current/bin/hazecast "$@"
trap 'chown -hR hazecast: /var/lib/hazecast' EXIT
trap 'exit 130' HUP INT TERM
/opt/hazecast/current/bin/hazecast "$@"
