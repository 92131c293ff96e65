#include <stdarg.h>
#include <stdio.h>

#include "tools/cli/cli.h"
#include "util/error.h"
#include "util/text.h"

static int print_json(json_t *value, size_t layout)
{
	bool failed;

	if (!value)
		return error_no_memory();
	failed = json_print(value, stdout, JSON_OUTPUT | layout) || putchar('\n') == EOF ||
		 fflush(stdout);
	json_decref(value);
	return failed ? error_from_errno("cannot write the output") : 0;
}

int cli_print_json(json_t *value)
{
	return print_json(value, cli_options.pretty ? JSON_INDENT(4) : JSON_COMPACT);
}

int cli_print_json_line(json_t *value)
{
	return print_json(value, JSON_COMPACT);
}

int cli_done(void)
{
	return cli_options.json ? cli_print_json(json_null()) : 0;
}

void cli_print_error(void)
{
	if (cli_options.json)
		cli_print_json(json_pack("{so}", "error", json_text(error_message())));
	else
		fprintf(stderr, "Error: %s\n", PRINTABLE(error_message()));
}

void cli_warn(const char *format, ...)
{
	char text[ERROR_MESSAGE_MAX];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	fprintf(stderr, "Warning: %s\n", PRINTABLE(text));
}
