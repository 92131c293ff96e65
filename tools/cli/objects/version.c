#include <bpf/libbpf.h>
#include <stdio.h>

#include "tools/cli/cli.h"

static int version(const struct cli_args *args)
{
	const char *libbpf = libbpf_version_string() + 1; /* without its "v" */

	(void)args;
	if (cli_options.json)
		return cli_print_json(
			json_pack("{ssss}", "version", STALLDX_VERSION, "libbpf_version", libbpf));
	printf("stalldx v%s\nusing libbpf v%s\n", STALLDX_VERSION, libbpf);
	return 0;
}

static const struct cli_verb verbs[] = {
	{ .run = version },
	{ 0 },
};

const struct cli_object version_object = {
	.name = "version",
	.summary = "print the version",
	.verbs = verbs,
};
