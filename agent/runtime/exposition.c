#include "agent/runtime/exposition.h"

#include <event2/buffer.h>
#include <math.h>
#include <string.h>

#include "util/text.h"

void exposition__family(struct exposition *out, const char *name, const char *type,
			const char *help)
{
	out->family = name;
	evbuffer_add_printf(out->text, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

/* Printable text has no newline left, so two characters remain to be escaped. */
static void add_label_value(struct evbuffer *text, const char *value)
{
	char printable[1024];
	const char *rest = text_printable(printable, sizeof(printable), value);

	while (*rest) {
		size_t plain = strcspn(rest, "\\\"");

		evbuffer_add(text, rest, plain);
		rest += plain;
		if (*rest)
			evbuffer_add_printf(text, "\\%c", *rest++);
	}
}

void exposition__part(struct exposition *out, const char *suffix, const char *const *labels,
		      double value)
{
	if (isnan(value))
		return;
	evbuffer_add_printf(out->text, "%s%s", out->family, suffix);
	for (size_t i = 0; labels && labels[i]; i += 2) {
		evbuffer_add_printf(out->text, "%c%s=\"", i ? ',' : '{', labels[i]);
		add_label_value(out->text, labels[i + 1]);
		evbuffer_add(out->text, "\"}", labels[i + 2] ? 1 : 2);
	}
	/* A fraction that was measured as a float has no more than seven digits to show. */
	evbuffer_add_printf(out->text, " %.*g\n",
			    fabs(value) < 1e6 && value == (float)value ? 7 : 15, value);
}

void exposition__value(struct exposition *out, const char *const *labels, double value)
{
	exposition__part(out, "", labels, value);
}

void exposition__single(struct exposition *out, const char *name, const char *type,
			const char *help, double value)
{
	exposition__family(out, name, type, help);
	exposition__value(out, NULL, value);
}
