#include "agent/core/stacks/unwind/symbols.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* libiberty has one of its own. */
#undef ARRAY_SIZE
#include "util/array.h"

#define NAME_BYTES 200
#define PERF_MAP_BUFFER 65536

struct symbol {
	uint64_t address;
	const char *raw; /* in a symbol table */
	char name[NAME_BYTES];
};

/* .eh_frame_hdr as linkers write it: a sorted table, of offsets from the header. */
struct frame_index {
	uint8_t version_and_encodings[4];
	int32_t frames;
	uint32_t count;
	struct {
		int32_t function, entry;
	} table[];
};

/* The first at or after an address. */
static struct symbol *first_from(const struct symbols *symbols, uint64_t address)
{
	size_t low = 0, high = symbols->count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (symbols->items[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return symbols->items + low;
}

#define for_each_within(symbol, symbols, start, size)               \
	for (struct symbol * (symbol) = first_from(symbols, start); \
	     (symbol) < (symbols)->items + (symbols)->count &&      \
	     (symbol)->address - (start) < (size);                  \
	     (symbol)++)

bool symbols__want(struct symbols *symbols, const uint64_t *addresses, size_t count)
{
	if (array_reserve(&symbols->items, &symbols->capacity, symbols->count + count + 1))
		return false;
	for (size_t i = 0; i < count; i++) {
		struct symbol *at = first_from(symbols, addresses[i]);
		struct symbol *end = symbols->items + symbols->count;

		if (at < end && at->address == addresses[i])
			continue;
		memmove(at + 1, at, (end - at) * sizeof(*at));
		*at = (struct symbol){ .address = addresses[i] };
		symbols->count++;
	}
	return true;
}

/* Of a function's several names, the one that programs call it by: write, not __libc_write. */
static bool is_plainer(const char *name, const char *other)
{
	size_t underscores = strspn(name, "_"), other_underscores = strspn(other, "_");

	if (underscores != other_underscores)
		return underscores < other_underscores;
	return strcspn(name, "@") < strcspn(other, "@");
}

static void search_table(struct symbols *symbols, Dwfl_Module *handle)
{
	int count = dwfl_module_getsymtab(handle);

	for (int i = 1; i < count; i++) {
		GElf_Addr start;
		GElf_Sym entry;
		const char *name =
			dwfl_module_getsym_info(handle, i, &entry, &start, NULL, NULL, NULL);

		if (!name || !*name || entry.st_shndx == SHN_UNDEF ||
		    (GELF_ST_TYPE(entry.st_info) != STT_FUNC &&
		     GELF_ST_TYPE(entry.st_info) != STT_NOTYPE))
			continue;
		for_each_within(symbol, symbols, start,
				entry.st_size) if (!symbol->raw || is_plainer(name, symbol->raw))
			symbol->raw = name;
	}
}

/* Without its version, and without parameters. */
static void demangle(struct symbol *symbol)
{
	char *bare = strndup(symbol->raw, strcspn(symbol->raw, "@"));
	char *plain = bare ? cplus_demangle(bare, DMGL_AUTO) : NULL;

	snprintf(symbol->name, sizeof(symbol->name), "%s", plain ?: bare ?: symbol->raw);
	free(plain);
	free(bare);
}

static uint64_t search_index(Elf *elf, const GElf_Phdr *header, uint64_t address)
{
	static const uint8_t usual[] = { 1, 0x1b, 0x03, 0x3b };
	size_t size, low = 0, high;
	const char *file = elf_rawfile(elf, &size);
	const struct frame_index *index;

	if (!file || header->p_offset % sizeof(int32_t) || header->p_offset > size ||
	    size - header->p_offset < sizeof(*index))
		return address;
	index = (const void *)(file + header->p_offset);
	high = index->count;
	if (memcmp(index->version_and_encodings, usual, sizeof(usual)) != 0 ||
	    high > (size - header->p_offset - sizeof(*index)) / sizeof(index->table[0]))
		return address;
	while (low < high) {
		size_t middle = (low + high) / 2;

		if (header->p_vaddr + index->table[middle].function <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? header->p_vaddr + index->table[low - 1].function : address;
}

/* By the unwind tables, so that all samples of a function with no symbol get one name. */
static uint64_t function_start(Dwfl_Module *handle, Elf *elf, uint64_t address)
{
	Dwarf_Addr bias;
	Dwarf_CFI *tables = dwfl_module_eh_cfi(handle, &bias);
	Dwarf_Frame *frame;
	GElf_Phdr header;

	if (!tables || dwarf_cfi_addrframe(tables, address, &frame))
		return address;
	free(frame);
	for (int i = 0; gelf_getphdr(elf, i, &header); i++)
		if (header.p_type == PT_GNU_EH_FRAME)
			return search_index(elf, &header, address);
	return address;
}

/* The offset is the address that addr2line takes, or in a file that is no ELF, the place in it. */
static void name_by_offset(struct symbol *symbol, const struct module *module, Dwfl_Module *handle)
{
	const struct segment *segment = module__segment_of(module, symbol->address);
	uint64_t offset = symbol->address - segment->start + segment->offset;
	const char *slash = strrchr(module->path, '/');
	Dwarf_Addr bias;
	Elf *elf = handle ? dwfl_module_getelf(handle, &bias) : NULL;

	if (elf)
		offset = function_start(handle, elf, symbol->address - bias);
	if (*module->path)
		snprintf(symbol->name, sizeof(symbol->name), "%.160s+0x%lx",
			 slash ? slash + 1 : module->path, offset);
	else
		snprintf(symbol->name, sizeof(symbol->name), "[generated]");
}

static void name_module(struct symbols *symbols, const struct module *module, Dwfl *dwfl)
{
	uint64_t start = module->segments[0].start, size = module_end(module) - start;
	struct symbols own = { first_from(symbols, start), 0, 0 };
	Dwfl_Module *handle = module->fd >= 0 ? dwfl_addrmodule(dwfl, start) : NULL;

	own.count = first_from(symbols, start + size) - own.items;
	if (handle && own.count)
		search_table(&own, handle);
	for (size_t i = 0; i < own.count; i++) {
		if (own.items[i].raw)
			demangle(&own.items[i]);
		else
			name_by_offset(&own.items[i], module, handle);
	}
}

/* A line is "START SIZE NAME". Code is replaced as a program runs, so the last line wins. */
static void search_perf_map(struct symbols *symbols, int fd)
{
	static char buffer[PERF_MAP_BUFFER];
	size_t used = 0;
	ssize_t got;

	while ((got = read(fd, buffer + used, sizeof(buffer) - used)) > 0) {
		char *line = buffer, *end, *name;

		for (used += got; (end = memchr(line, '\n', buffer + used - line));
		     line = end + 1) {
			uint64_t start, size;

			*end = '\0';
			start = strtoull(line, &name, 16);
			size = strtoull(name, &name, 16);
			for_each_within(symbol, symbols, start,
					size) if (!symbol->raw && name[0] == ' ' && name[1])
				snprintf(symbol->name, sizeof(symbol->name), "%s", name + 1);
		}
		used = line == buffer && used == sizeof(buffer) ? 0 : buffer + used - line;
		memmove(buffer, line, used);
	}
}

void symbols__look_up(struct symbols *symbols, const struct image *image, Dwfl *dwfl)
{
	if (!symbols->count)
		return;
	for (size_t i = 0; i < image->module_count; i++)
		name_module(symbols, &image->modules[i], dwfl);
	if (image->perf_map >= 0)
		search_perf_map(symbols, image->perf_map);
}

const char *symbols__name(const struct symbols *symbols, uint64_t address)
{
	return first_from(symbols, address)->name;
}
