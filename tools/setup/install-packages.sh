#!/bin/sh
# Install those of the named Debian packages that are missing, and bpftool.
set -eu

if ! command -v apt-get >/dev/null; then
	echo "This is not Debian or Ubuntu. Install your system's equivalents of: $* bpftool" >&2
	exit 0
fi

missing=
for package in "$@"; do
	case $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) in
	*not-installed* | config-files | '') missing="$missing $package" ;;
	esac
done
if ! "$(dirname "$0")/find-bpftool.sh" >/dev/null; then
	if grep -qi '^ID.*ubuntu' /etc/os-release; then
		missing="$missing linux-tools-generic"
	else
		missing="$missing bpftool"
	fi
fi
[ -n "$missing" ] || exit 0

if [ "$(id -u)" != 0 ]; then
	echo "Missing packages:$missing. Run this again with sudo to install them." >&2
	exit 1
fi

# Tests start their own servers. Debian would start each one system-wide as it is installed,
# unless this policy file forbids it.
policy=/usr/sbin/policy-rc.d
if [ ! -e $policy ]; then
	trap 'rm -f $policy' EXIT
	trap 'exit 1' HUP INT TERM
	printf '#!/bin/sh\nexit 101\n' >$policy
	chmod +x $policy
fi

apt-get -qq update
wanted=$missing
missing=
for package in $wanted; do
	if LC_ALL=C apt-cache policy "$package" | grep -q 'Candidate: [0-9]'; then
		missing="$missing $package"
	else
		# Ubuntu has no chromium, for one. What needs it is skipped, or says so.
		echo "This system offers no package $package; going on without it." >&2
	fi
done
echo "Installing:$missing"
# shellcheck disable=SC2086 # one word a package
DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 install -y \
	--no-install-recommends $missing >/dev/null
