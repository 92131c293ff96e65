#include <ctype.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "tools/cli/incident/incident.h"
#include "tools/cli/source.h"
#include "util/error.h"
#include "util/text.h"

#define LABEL_MAX 256

static int check_name(const char *name, size_t length, bool alone)
{
	char copy[VERDICT_NAME_MAX];

	if (!length || length >= sizeof(copy) ||
	    strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_-.") < length || !isalnum(*name))
		return error_set(
			EINVAL,
			"a label is 'normal', a fault's name, or a name of your own in up to "
			"%zu letters, digits, _, - and dots; join several with +",
			sizeof(copy) - 1);
	text_copy(copy, length + 1, name);
	if (!strcmp(copy, "normal"))
		return alone ? 0 : error_set(EINVAL, "'normal' cannot be joined with a fault");
	if (fault_find(copy) < 0)
		cli_warn("'%s' is no built-in fault; a model trained on it learns it as a new one",
			 copy);
	return 0;
}

static int normalise(char label[LABEL_MAX], const char *typed)
{
	const char *name = label;
	int err = 0;

	if (strlen(typed) >= LABEL_MAX)
		return error_set(E2BIG, "a label may have up to %d bytes", LABEL_MAX - 1);
	for (size_t i = 0; i <= strlen(typed); i++)
		label[i] = typed[i] == ',' ? '+' : tolower((unsigned char)typed[i]);
	for (const char *end; !err && name; name = *end ? end + 1 : NULL) {
		end = strchrnul(name, '+');
		err = check_name(name, end - name, !strchr(label, '+'));
	}
	return err;
}

static int annotate(const struct cli_args *args, const char *label, const char *note)
{
	char valid[4 * NOTE_MAX + 1];
	struct source *source;
	json_t *incident;
	int err;

	if (note && strlen(note) > NOTE_MAX)
		return error_set(E2BIG, "a note may have up to %d bytes", NOTE_MAX);
	if (note)
		note = text_valid_utf8(valid, sizeof(valid), note);
	source = cli_open_source(args);
	incident = source ? cli_incident(source, args->operands[0]) : NULL;
	err = incident ? source__annotate(source, incident_id(incident), label, note) : -EIO;
	json_decref(incident);
	cli_close_source(source);
	return err ?: cli_done();
}

int incident_label(const struct cli_args *args)
{
	char label[LABEL_MAX];

	return normalise(label, args->operands[1]) ?: annotate(args, label, cli_text(args, "note"));
}

int incident_unlabel(const struct cli_args *args)
{
	return annotate(args, "", NULL);
}

int incident_note(const struct cli_args *args)
{
	return annotate(args, NULL, args->operands[1]);
}
