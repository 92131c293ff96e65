#include "util/text.h"

#include <locale.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#define LAST_CODE_POINT 0x10ffff

static locale_t utf8_locale;

static void open_utf8_locale(void)
{
	utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* The length of the character at `text`, or 0 if it is invalid. */
static size_t decode(const char *text, wchar_t *character)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	mbstate_t state = { 0 };
	locale_t previous;
	size_t length;

	*character = (unsigned char)*text;
	if (*character < 0x80)
		return 1;
	pthread_once(&once, open_utf8_locale);
	previous = uselocale(utf8_locale);
	length = mbrtowc(character, text, strnlen(text, 4), &state);
	uselocale(previous);
	return length >= 2 && length <= 4 && *character <= LAST_CODE_POINT ? length : 0;
}

static bool steers_terminal(wchar_t character)
{
	bool reorders = (character >= 0x2028 && character <= 0x202e) ||
			(character >= 0x2066 && character <= 0x2069);

	return character < 0x20 || (character >= 0x7f && character <= 0x9f) || reorders;
}

size_t text_character(const char *text, wchar_t *character, bool *printable)
{
	size_t length = decode(text, character);

	*printable = length && !steers_terminal(*character);
	return length ? length : 1;
}

static char *sanitise(char *out, size_t size, const char *text, bool keep_controls)
{
	size_t used = 0;

	while (*text) {
		wchar_t character;
		size_t length = decode(text, &character);
		bool escape = !length || (!keep_controls && steers_terminal(character));
		size_t width = escape ? strlen("\\xNN") : length;

		if (used + width >= size)
			break;
		if (escape)
			snprintf(out + used, size - used, "\\x%02x", (unsigned char)*text);
		else
			memcpy(out + used, text, length);
		used += width;
		text += escape ? 1 : length;
	}
	out[used] = '\0';
	return out;
}

char *text_printable(char *out, size_t size, const char *text)
{
	return sanitise(out, size, text, false);
}

char *text_valid_utf8(char *out, size_t size, const char *text)
{
	return sanitise(out, size, text, true);
}

#define QUOTED_QUOTE "'\\''"

char *text_shell_word(char *out, size_t size, const char *text)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
				    "0123456789+,-./:@_";
	char *end = out;

	if (*text && !text[strspn(text, plain)]) {
		text_copy(out, size, text);
		return out;
	}
	*end++ = '\'';
	for (; *text && end + sizeof(QUOTED_QUOTE "'") <= out + size; text++)
		if (*text == '\'')
			end = stpcpy(end, QUOTED_QUOTE);
		else
			*end++ = *text;
	stpcpy(end, "'");
	return out;
}

void text_copy(char *out, size_t size, const char *text)
{
	size_t length = strnlen(text, size - 1);

	memcpy(out, text, length);
	out[length] = '\0';
}

void text_plain_spaces(char *text)
{
	char *to = strstr(text, NO_BREAK_SPACE);

	if (!to)
		return;
	for (const char *from = to; *from; from++) {
		bool unbroken = !strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));

		from += unbroken;
		*to++ = unbroken ? ' ' : *from;
	}
	*to = '\0';
}
