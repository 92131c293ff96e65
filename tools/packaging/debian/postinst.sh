#!/bin/sh
set -eu

[ "$1" = configure ] || exit 0
adduser --quiet --system --group --no-create-home --home /var/lib/stalldx stalldx

# An upgrade restarts a running agent. Starting it the first time is the operator's choice.
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
	systemctl try-restart stalldx.service || true
fi
