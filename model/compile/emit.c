#include "model/compile/emit.h"

#include <string.h>

#include "model/gbdt/scorer.h"
#include "util/array.h"

/* Octal escapes have a fixed length, and `?` could start a trigraph. */
static void emit_string(FILE *out, const char *text)
{
	fputc('"', out);
	for (const unsigned char *at = (const unsigned char *)text; *at; at++)
		fprintf(out, *at < ' ' || *at > '~' || strchr("\"\\?", *at) ? "\\%03o" : "%c", *at);
	fputc('"', out);
}

void emit_names(FILE *out, const char *prefix, const char *suffix, const char *const *names,
		size_t count)
{
	fprintf(out, "\nconst char *const %s_%s[] = {\n", prefix, suffix);
	for (size_t i = 0; i < count; i++) {
		fputc('\t', out);
		emit_string(out, names[i]);
		fputs(",\n", out);
	}
	fputs("\tNULL,\n};\n", out);
}

static void emit_float(FILE *out, const void *item)
{
	fprintf(out, "%aF", *(const float *)item);
}

static void emit_byte(FILE *out, const void *item)
{
	fprintf(out, "%u", *(const uint8_t *)item);
}

static void emit_page(FILE *out, const void *item)
{
	const struct gbdt_page *page = item;

	fprintf(out, "{%u,%u}", page->slot_count, page->block_count);
}

static void emit_slot(FILE *out, const void *item)
{
	const struct gbdt_slot *slot = item;

	fprintf(out, "{%u,%u,%u}", slot->input, slot->threshold_count, slot->missing_rank);
}

static void emit_block(FILE *out, const void *item)
{
	const struct gbdt_block *block = item;

	fprintf(out, "{%u,%u,%u}", block->output, block->tree_count, block->depth);
}

static void emit_tree(FILE *out, const void *item)
{
	const struct gbdt_tree *tree = item;

	fprintf(out, "{%u,%u,%u,%u}", tree->output, tree->root, tree->node_count, tree->depth);
}

static void emit_node(FILE *out, const void *item)
{
	const struct gbdt_node *node = item;

	fprintf(out, "{%d,%aF,%u,%u,%d,%aF,%aF}", node->input, node->threshold, node->left,
		node->right, node->missing_left, node->value, node->gain);
}

/* An array that the member `name` of the scorer points to. */
struct member {
	const char *name;
	const char *type;
	const void *items;
	size_t item_size;
	size_t count;
	size_t per_line;
	void (*emit)(FILE *out, const void *item);
};

#define MEMBER(name, type, count, per_line, emit)                               \
	{                                                                       \
#name, #type, scorer->name, sizeof(type), count, per_line, emit \
	}

static void emit_member(FILE *out, const struct member *member)
{
	if (!member->count)
		return;
	fprintf(out, "\t.%s = (const %s[]){", member->name, member->type);
	for (size_t i = 0; i < member->count; i++) {
		if (i % member->per_line == 0)
			fputs("\n\t\t", out);
		member->emit(out, (const char *)member->items + i * member->item_size);
		fputc(',', out);
	}
	fputs("\n\t},\n", out);
}

void gbdt_scorer__emit(const struct gbdt_scorer *scorer, const char *prefix, FILE *out)
{
	struct gbdt_extent extent = gbdt_scorer__extent(scorer);
	const struct member members[] = {
		MEMBER(bases, float, scorer->head_count * scorer->voter_count, 5, emit_float),
		MEMBER(pages, struct gbdt_page, scorer->page_count, 8, emit_page),
		MEMBER(slots, struct gbdt_slot, extent.slots, 6, emit_slot),
		MEMBER(thresholds, float, extent.thresholds, 5, emit_float),
		MEMBER(blocks, struct gbdt_block, extent.blocks, 8, emit_block),
		MEMBER(tests, uint8_t, extent.tests, GBDT_BLOCK_TREES, emit_byte),
		MEMBER(leaves, float, extent.leaves, 5, emit_float),
		MEMBER(trees, struct gbdt_tree, scorer->tree_count, 5, emit_tree),
		MEMBER(nodes, struct gbdt_node, extent.nodes, 1, emit_node),
	};

	emit_names(out, prefix, "gbdt_inputs", scorer->input_names, scorer->input_count);
	emit_names(out, prefix, "gbdt_labels", scorer->head_names, scorer->head_count);
	fprintf(out,
		"\nconst struct gbdt_scorer %s_gbdt_scorer = {\n"
		"\t.link = %s,\n\t.input_count = %zu,\n\t.head_count = %zu,\n\t.voter_count = "
		"%zu,\n"
		"\t.input_names = %s_gbdt_inputs,\n\t.head_names = %s_gbdt_labels,\n"
		"\t.page_count = %zu,\n\t.tree_count = %zu,\n\t.deep_tree_count = %zu,\n",
		prefix, scorer->link == GBDT_SOFTMAX ? "GBDT_SOFTMAX" : "GBDT_LOGISTIC",
		scorer->input_count, scorer->head_count, scorer->voter_count, prefix, prefix,
		scorer->page_count, scorer->tree_count, scorer->deep_tree_count);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		emit_member(out, &members[i]);
	fputs("};\n", out);
}
