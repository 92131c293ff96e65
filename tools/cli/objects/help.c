#include "tools/cli/cli.h"

static int help(const struct cli_args *args)
{
	const char *names[CLI_MAX_WORDS];
	size_t count = 0;
	int index = 0;

	for (; cli_objects[count]; count++)
		names[count] = cli_objects[count]->name;
	if (args->operand_count)
		index = cli_match(args->operands[0], names, count, "command");
	if (index < 0)
		return index;
	if (!cli_options.json)
		cli_print_help(args->operand_count ? cli_objects[index] : NULL);
	return cli_done();
}

static const struct cli_verb verbs[] = {
	{ .operands = "[OBJECT]", .run = help },
	{ 0 },
};

const struct cli_object help_object = {
	.name = "help",
	.summary = "list the commands, or explain one",
	.verbs = verbs,
};
