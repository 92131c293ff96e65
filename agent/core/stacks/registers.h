/* Reading the kernel's struct pt_regs, as the words of a snapshot. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/stacks.h"

#ifdef __x86_64__

#define REGISTER_PC 16
#define REGISTER_SP 19
#define REGISTER_FIRST_ARGUMENT 14
#define REGISTER_SYSTEM_CALL 15
#define DWARF_REGISTERS 17

static inline unsigned register_of_dwarf(unsigned number)
{
	static const uint8_t words[DWARF_REGISTERS] = { 10, 12, 11, 5, 13, 14, 4, 19, 9,
							8,  7,	6,  3, 2,  1,  0, 16 };

	return words[number];
}

/* By the code segment. */
static inline bool runs_64_bit_code(const struct snapshot *snapshot)
{
	return (uint16_t)snapshot->registers[17] == 0x33;
}

#else

#define REGISTER_SP 31
#define REGISTER_PC 32
#define REGISTER_FIRST_ARGUMENT 34
#define REGISTER_SYSTEM_CALL 35
#define DWARF_REGISTERS 32

static inline unsigned register_of_dwarf(unsigned number)
{
	return number;
}

/* By PSR_MODE32_BIT. */
static inline bool runs_64_bit_code(const struct snapshot *snapshot)
{
	return !(snapshot->registers[33] & 0x10);
}

#endif

/* -1 outside one. */
static inline int system_call_of(const struct snapshot *snapshot)
{
	return runs_64_bit_code(snapshot) ? (int)snapshot->registers[REGISTER_SYSTEM_CALL] : -1;
}

/* Workers that the kernel starts within a process have no code of its own. */
static inline bool has_user_stack(const struct snapshot *snapshot)
{
	return snapshot->head.has_memory && runs_64_bit_code(snapshot) &&
	       snapshot->registers[REGISTER_SP] && snapshot->registers[REGISTER_PC];
}
