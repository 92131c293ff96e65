#!/bin/sh
set -eu

if [ "$1" = purge ]; then
	rm -rf /var/lib/stalldx
fi
if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
