/* One self-contained HTML page: no script, no link, and nothing to fetch. */
#pragma once

#include <stdio.h>

/* Replace `path` with a page whose body `write` gives. `title` may be any text. */
int page_write(const char *path, const char *title, void (*write)(FILE *out, const void *content),
	       const void *content);

/* Any bytes as text for an element or a quoted attribute. Returns `out`. */
char *html_escape(char *out, size_t size, const char *text);
#define HTML(text) html_escape((char[2048]){ 0 }, 2048, text)
/* With room for an incident's note. */
#define LONG_HTML(text) html_escape((char[16384]){ 0 }, 16384, text)

/* A heading, with a line under it that says how to read the section. Both are markup. */
void page_section(FILE *out, const char *heading, const char *hint);

/* Start a table. Headings are separated by |, and those of numeric columns start with #. */
void page_table(FILE *out, const char *headings);
void page_table_end(FILE *out);

/* A swatch of a class's colour with its meaning, for a legend. */
void page_key(FILE *out, const char *class, const char *meaning);

/* A large figure over its caption, inside <div class=figures>. */
void page_figure(FILE *out, const char *figure, const char *caption);
