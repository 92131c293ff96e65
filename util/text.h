/* Names from outside (processes, cgroups, devices, columns) are arbitrary bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Copy `text` as valid UTF-8 that is safe on a terminal: control characters and invalid bytes
 * become \xNN. A copy that does not fit is cut between characters. Returns `out`.
 */
char *text_printable(char *out, size_t size, const char *text);

/* The same for formats with their own escapes: control characters stay. */
char *text_valid_utf8(char *out, size_t size, const char *text);

/* The length of the character at `text`. An invalid byte is one that is not printable. */
size_t text_character(const char *text, wchar_t *character, bool *printable);

/* A printable copy that lives until the end of the enclosing block. */
#define PRINTABLE(text) text_printable((char[1024]){ 0 }, 1024, text)

/* `text` as one word of a command for the shell: quoted if it must be, and cut to fit. */
char *text_shell_word(char *out, size_t size, const char *text);

#define SHELL_WORD(text) text_shell_word((char[256]){ 0 }, 256, text)

/* Copy as much as fits, always terminated. */
void text_copy(char *out, size_t size, const char *text);

#define NO_BREAK_SPACE "\xc2\xa0"

/* Make each no-break space, which text gains when it is copied from a page, a plain one. */
void text_plain_spaces(char *text);
