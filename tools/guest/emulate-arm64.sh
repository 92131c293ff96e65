#!/bin/sh
# emulate-arm64.sh SYSROOT COMMAND...: run an arm64 program, and the arm64 programs that it starts.
# Criterion starts itself again for each test, so the kernel must know the emulator. It is told in
# a user namespace (Linux 6.7 or later), which leaves the machine's own binfmt_misc alone.
set -eu

QEMU_LD_PREFIX=$(realpath "$1")
export QEMU_LD_PREFIX
shift
rule=':arm64:M::\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x02\x00\xb7\x00'
rule=$rule':\xff\xff\xff\xff\xff\xff\xff\x00\xff\xff\xff\xff\xff\xff\xff\xff\xfe\xff\xff\xff'
rule="$rule:$(command -v qemu-aarch64):"

# shellcheck disable=SC2016 # the inner shell expands them
exec unshare --user --map-root-user --mount sh -ec '
	mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
	printf %s "$0" >/proc/sys/fs/binfmt_misc/register
	exec "$@"' "$rule" "$@"
