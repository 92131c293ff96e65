#include "agent/core/stacks/unwind/unwind.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/stacks/registers.h"
#include "agent/core/stacks/unwind/debug_file.h"
#include "agent/core/stacks/unwind/symbols.h"

#define DEPTH_MAX 96

struct call_chain {
	uint64_t addresses[DEPTH_MAX];
	size_t depth;
};

struct unwinder {
	const struct image *image;
	const struct trace *trace;
	struct call_chain *chain;
};

/* libdwfl's callbacks for files have no context. NULL until symbols are wanted. */
static const struct image *image_being_named;

static int find_elf(Dwfl_Module *handle, void **data, const char *name, Dwarf_Addr base,
		    char **file_name, Elf **elf)
{
	const struct module *module = *data;

	(void)handle, (void)name, (void)base, (void)file_name;
	/* libdwfl itself would map the file writable, and would unpack one that is an archive. */
	*elf = elf_begin(module->fd, ELF_C_READ_MMAP, NULL);
	if (*elf && gelf_getclass(*elf) != ELFCLASS64)
		*elf = NULL;
	return -1;
}

/* Never the standard callback, which asks debuginfod. Unwinding would inflate all of its DWARF. */
static int find_debuginfo(Dwfl_Module *handle, void **data, const char *name, Dwarf_Addr base,
			  const char *file_name, const char *link, GElf_Word crc, char **found)
{
	const struct module *module = *data;

	(void)name, (void)base, (void)file_name, (void)found;
	if (!image_being_named)
		return -1;
	return debug_file_open(image_being_named->file_server, handle, module->path, link, crc);
}

static pid_t next_thread(Dwfl *dwfl, void *unwinder, void **thread)
{
	(void)dwfl, (void)unwinder, (void)thread;
	return 0;
}

static bool get_thread(Dwfl *dwfl, pid_t tid, void *unwinder, void **thread)
{
	(void)dwfl, (void)tid;
	*thread = unwinder;
	return true;
}

static bool read_word(Dwfl *dwfl, Dwarf_Addr address, Dwarf_Word *word, void *context)
{
	const struct user_stack *stack = &((struct unwinder *)context)->trace->stack;
	uint64_t offset = address - stack->address;

	(void)dwfl;
	if (offset >= stack->size || stack->size - offset < sizeof(*word))
		return false;
	memcpy(word, stack->bytes + offset, sizeof(*word));
	return true;
}

static bool set_registers(Dwfl_Thread *thread, void *context)
{
	const __u64 *registers = ((struct unwinder *)context)->trace->snapshot.registers;
	Dwarf_Word words[DWARF_REGISTERS];

	for (unsigned i = 0; i < DWARF_REGISTERS; i++)
		words[i] = registers[register_of_dwarf(i)];
	dwfl_thread_state_register_pc(thread, registers[REGISTER_PC]);
	return dwfl_thread_state_registers(thread, 0, DWARF_REGISTERS, words);
}

/* A return address may be past the end of its function, so the call before it is named. */
static int take_frame(Dwfl_Frame *frame, void *context)
{
	struct unwinder *unwinder = context;
	struct call_chain *chain = unwinder->chain;
	bool interrupted;
	Dwarf_Addr pc;

	if (!dwfl_frame_pc(frame, &pc, &interrupted) ||
	    !image__module_of(unwinder->image, pc - !interrupted))
		return DWARF_CB_ABORT;
	chain->addresses[chain->depth++] = pc - !interrupted;
	return chain->depth < DEPTH_MAX ? DWARF_CB_OK : DWARF_CB_ABORT;
}

static Dwfl *report_modules(struct unwinder *unwinder)
{
	static const Dwfl_Callbacks files = { .find_elf = find_elf,
					      .find_debuginfo = find_debuginfo };
	static const Dwfl_Thread_Callbacks threads = { .next_thread = next_thread,
						       .get_thread = get_thread,
						       .memory_read = read_word,
						       .set_initial_registers = set_registers };
	Dwfl *dwfl = dwfl_begin(&files);

	if (!dwfl)
		return NULL;
	for (size_t i = 0; i < unwinder->image->module_count; i++) {
		struct module *module = &unwinder->image->modules[i];
		Dwfl_Module *handle = NULL;
		void **data;

		if (module->fd >= 0)
			handle = dwfl_report_module(dwfl, module->path, module->segments[0].start,
						    module_end(module));
		if (handle && dwfl_module_info(handle, &data, NULL, NULL, NULL, NULL, NULL, NULL))
			*data = module;
	}
	dwfl_report_end(dwfl, NULL, NULL);
	dwfl_attach_state(dwfl, NULL, 1, &threads, unwinder);
	return dwfl;
}

static void walk(Dwfl *dwfl, struct unwinder *unwinder)
{
	uint64_t pc = unwinder->trace->snapshot.registers[REGISTER_PC];
	struct call_chain *chain = unwinder->chain;

	dwfl_getthread_frames(dwfl, 1, take_frame, unwinder);
	/* With no binary that libdw can read, there is still the place where the thread is. */
	if (!chain->depth && image__module_of(unwinder->image, pc))
		chain->addresses[chain->depth++] = pc;
}

static void write_names(const struct symbols *symbols, const struct call_chain *chain, char *names)
{
	size_t used = 0;

	for (size_t i = 0; i < chain->depth; i++) {
		const char *name = symbols__name(symbols, chain->addresses[i]);
		size_t length = strcspn(name, "\n");

		if (used + length + 2 > USER_NAMES_MAX)
			return;
		memcpy(names + used, name, length);
		names[used + length] = '\n';
		used += length + 1;
	}
}

bool unwind(const struct image *image, struct trace *traces, size_t count)
{
	static struct call_chain chains[BATCH_TRACES];
	static struct symbols symbols;
	struct unwinder unwinder = { .image = image };
	Dwfl *dwfl = report_modules(&unwinder);

	for (size_t i = 0; dwfl && i < count; i++) {
		if (!traces[i].stack.size || !has_user_stack(&traces[i].snapshot))
			continue;
		unwinder.trace = &traces[i];
		unwinder.chain = &chains[i];
		walk(dwfl, &unwinder);
		if (!symbols__want(&symbols, chains[i].addresses, chains[i].depth))
			return false;
	}
	if (!dwfl)
		return false;
	image_being_named = image;
	symbols__look_up(&symbols, image, dwfl);
	for (size_t i = 0; i < count; i++)
		write_names(&symbols, &chains[i], traces[i].names);
	return true;
}
