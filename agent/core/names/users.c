#include "agent/core/names/users.h"

#include <pwd.h>

#include "util/text.h"

static bool look_up(uid_t uid, bool home, char *out, size_t size)
{
	struct passwd entry, *found = NULL;
	char strings[4096];

	if (getpwuid_r(uid, &entry, strings, sizeof(strings), &found) || !found)
		return false;
	text_copy(out, size, home ? entry.pw_dir : entry.pw_name);
	return true;
}

bool user_name(uid_t uid, char *out, size_t size)
{
	return look_up(uid, false, out, size);
}

bool user_home(uid_t uid, char *out, size_t size)
{
	return look_up(uid, true, out, size);
}
