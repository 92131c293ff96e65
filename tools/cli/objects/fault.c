#include <math.h>
#include <stdio.h>
#include <string.h>

#include "agent/core/findings/faults.h"
#include "agent/runtime/socket/client.h"
#include "tools/cli/inspect/listing.h"
#include "tools/cli/render.h"
#include "util/error.h"
#include "util/text.h"

static json_t *fetch(const char *part)
{
	json_t *answer = client_request(cli_options.socket, "/faults", NULL);
	json_t *wanted = json_incref(json_object_get(answer, part));

	json_decref(answer);
	return wanted;
}

static int show(const struct cli_args *args)
{
	json_t *verdict = fetch("verdict");

	(void)args;
	if (!verdict)
		return -EIO;
	if (cli_options.json)
		return cli_print_json(verdict);
	render_verdict(stdout, verdict);
	json_decref(verdict);
	return 0;
}

static void print_row(const json_t *fault)
{
	double probability = json_number_at(fault, "probability");

	printf("%-13s ", json_text_at(fault, "name"));
	if (isnan(probability))
		printf("p -     not assessed: %s\n", PRINTABLE(json_text_at(fault, "reason")));
	else
		printf("p %.2f  %-5s  %s\n", probability, json_text_at(fault, "state"),
		       json_text_at(fault, "meaning"));
}

static int list(const struct cli_args *args)
{
	json_t *faults = fetch("faults");

	(void)args;
	return faults ? listing_print(faults, false, print_row) : -EIO;
}

static void print_input(const json_t *input)
{
	double weight = json_number_at(input, "weight");
	const char *side = weight > 0 ? "for" : "against";
	char words[256];

	printf("    %-9s %+6.2f  %s  (%s)\n", weight == 0 ? "neutral" : side, weight,
	       render_evidence(words, sizeof(words), input),
	       PRINTABLE(json_text_at(input, "feature")));
}

static void print_explanation(const json_t *fault)
{
	const json_t *finding = json_object_get(fault, "finding"), *input;
	const json_t *inputs = json_object_get(fault, "evidence");
	double probability = json_number_at(fault, "probability");
	const char *name = json_text_at(fault, "name");
	size_t i;

	if (json_is_object(finding))
		render_fault(stdout, finding);
	else if (isnan(probability))
		printf("%s  not assessed\n    %s\n", name,
		       PRINTABLE(json_text_at(fault, "reason")));
	else
		printf("%s  does not hold  p %.2f\n", name, probability);
	printf("\nIt holds when %s.\n", json_text_at(fault, "meaning"));
	if (!isnan(probability) && json_is_object(finding) != (probability > 0.5))
		puts("The latest sample alone says otherwise: one sample does not change a "
		     "verdict.");
	if (json_array_size(inputs))
		puts("What each input adds to the model's log odds:");
	json_array_foreach(inputs, i, input)
		print_input(input);
}

static json_t *named(const json_t *list, const char *name)
{
	json_t *item;
	size_t i;

	json_array_foreach(list, i, item)
		if (!strcmp(json_text_at(item, "name"), name))
			return item;
	return NULL;
}

static int match_fault(const char *word)
{
	const char *names[FAULT_COUNT];
	int fault = fault_find(word);

	for (int i = 0; i < FAULT_COUNT; i++)
		names[i] = fault_infos[i]->name;
	return fault >= 0 ? fault : cli_match(word, names, FAULT_COUNT, "fault");
}

static int explain(const struct cli_args *args)
{
	int id = match_fault(args->operands[0]);
	json_t *answer, *fault, *finding, *explanation;

	if (id < 0)
		return id;
	answer = client_request(cli_options.socket, "/faults", NULL);
	if (!answer)
		return -EIO;
	fault = named(json_object_get(answer, "faults"), fault_infos[id]->name);
	finding = named(json_object_get(json_object_get(answer, "verdict"), "faults"),
			fault_infos[id]->name);
	json_object_set(fault, "finding", finding ? finding : json_null());
	explanation = json_pack("[O]", fault);
	json_decref(answer);
	if (!explanation)
		return error_set(ENOENT, "the running agent does not know %s",
				 fault_infos[id]->name);
	return listing_print(explanation, true, print_explanation);
}

static const struct cli_verb verbs[] = {
	{ .name = "show", .help = "the faults that hold now, as diagnose words them", .run = show },
	{ .name = "list", .help = "every fault, with its probability and meaning", .run = list },
	{ .name = "explain",
	  .operands = "NAME",
	  .help = "why a fault does or does not hold: each input's value and weight",
	  .run = explain },
	{ 0 },
};

const struct cli_object fault_object = {
	.name = "fault",
	.summary = "the running agent's verdict, and the reasons for it",
	.verbs = verbs,
};
