#!/bin/sh
# The `hazecast` command on a gateway. What root makes in the state folder is handed to the agent's user.
[ "$(id -u)" = 0 ] || exec /opt/hazecast/current/bin/hazecast "$@"
trap 'chown -hR hazecast: /var/lib/hazecast' EXIT
/opt/hazecast/current/bin/hazecast "$@"
