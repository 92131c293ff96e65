#!/bin/sh
# build.sh ROOT VERSION OUT: turn the tree that `make install PREFIX=/usr` left in ROOT into a .deb.
set -eu
umask 022
here=$(realpath "$(dirname "$0")")
root=$(realpath "$1")
version=$2
out=$(realpath "$3")

if ! command -v dpkg-shlibdeps >/dev/null; then
	echo "make deb needs the dpkg-dev package." >&2
	exit 1
fi

cd "$root"
strip --remove-section=.comment usr/bin/stalldx
gzip -9n usr/share/man/man8/*.8
mv usr/share/doc/stalldx/LICENSE usr/share/doc/stalldx/copyright
ln -s copyright usr/share/doc/stalldx/LICENSE
install -D -m 644 usr/share/stalldx/stalldx.conf etc/stalldx/stalldx.conf

# dpkg-shlibdeps runs only in what looks like a source package.
mkdir debian DEBIAN
touch debian/control
libraries=$(dpkg-shlibdeps -O usr/bin/stalldx | sed 's/^shlibs:Depends=//')
rm -r debian
# An HTTPS probe loads this one, so dpkg-shlibdeps does not see it.
tls=$(dpkg-query --search '*/libevent_openssl-2.1.so.7' | sed 's/:.*//;q')

cat >DEBIAN/control <<END
Package: stalldx
Version: $version
Architecture: $(dpkg --print-architecture)
Maintainer: ${DEB_MAINTAINER:-stalldx local build <root@localhost>}
Installed-Size: $(du -sk . | cut -f1)
Depends: ${libraries:+$libraries, }${tls:?}, adduser
Recommends: ca-certificates
Section: admin
Priority: optional
Description: tells what is slowing a Linux host, and who is causing it
 stalldx measures CPU, memory, disk and network stalls with eBPF and names the
 fault, its evidence and its culprits. The agent keeps a history of incidents
 and serves Prometheus metrics.
END
echo /etc/stalldx/stalldx.conf >DEBIAN/conffiles
find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums
for script in postinst prerm postrm; do
	install "$here/$script.sh" "DEBIAN/$script"
done
chmod 755 .
dpkg-deb --root-owner-group -Zgzip --build . "$out"
