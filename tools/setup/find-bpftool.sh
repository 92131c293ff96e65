#!/bin/sh
# Print a bpftool that works. Ubuntu's /usr/sbin/bpftool is a wrapper that refuses to run unless
# the tools of the running kernel are installed, though any version can make a skeleton.
for candidate in bpftool /usr/sbin/bpftool /usr/lib/linux-tools/*/bpftool; do
	if "$candidate" version >/dev/null 2>&1; then
		echo "$candidate"
		exit 0
	fi
done
echo bpftool
exit 1
