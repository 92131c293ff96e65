/*
 * Linked only into the static binary. There glibc would still load the name services that
 * nsswitch.conf lists, and some (libnss_systemd) crash in a static, threaded program.
 */
#include <nss.h>

__attribute__((constructor)) static void use_built_in_name_services(void)
{
	__nss_configure_lookup("passwd", "files");
	__nss_configure_lookup("group", "files");
	__nss_configure_lookup("protocols", "files");
	__nss_configure_lookup("services", "files");
	__nss_configure_lookup("hosts", "files dns");
}
