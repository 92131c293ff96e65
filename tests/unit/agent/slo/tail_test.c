#include <criterion/criterion.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/slo/feeds/tail.h"

static char directory[] = "/tmp/stalldx-tail-XXXXXX", seen[256];
static struct tail *tail;

static void enter(void)
{
	cr_assert(mkdtemp(directory) && !chdir(directory));
	tail = tail__new("log");
}

static void leave(void)
{
	tail__free(tail);
	unlink("log");
	unlink("log.1");
	rmdir(directory);
}

TestSuite(slo_tail, .init = enter, .fini = leave);

static void append(const char *path, const char *text)
{
	FILE *file = fopen(path, "a");

	cr_assert(file);
	fputs(text, file);
	fclose(file);
}

static void note(void *context, char *line)
{
	(void)context;
	snprintf(seen + strlen(seen), sizeof(seen) - strlen(seen), "%s;", line ? line : "LONG");
}

static void expect_lines(const char *expected)
{
	seen[0] = '\0';
	cr_assert_eq(tail__read(tail, note, NULL), 0);
	cr_assert_str_eq(seen, expected);
}

Test(slo_tail, starts_at_the_end_and_waits_for_whole_lines)
{
	append("log", "old\nhalf");
	expect_lines("");
	append("log", " written\na\nb");
	expect_lines("a;");
	append("log", "c\n");
	expect_lines("bc;");
}

Test(slo_tail, ends_lines_at_a_lone_cr_until_it_sees_a_line_feed)
{
	append("log", "old\r");
	expect_lines("");
	append("log", "a\rb\r");
	expect_lines("a;b;");
	append("log", "c\nd\rforged");
	expect_lines("c;");
	expect_lines("");
}

Test(slo_tail, reads_a_late_file_from_its_start)
{
	cr_assert_eq(tail__read(tail, note, NULL), -ENOENT);
	append("log", "a\n");
	expect_lines("a;");
}

Test(slo_tail, reads_both_files_after_a_rename)
{
	append("log", "");
	expect_lines("");
	append("log", "a\n");
	rename("log", "log.1");
	expect_lines("a;");
	append("log.1", "b\n");
	append("log", "c\n");
	expect_lines("b;c;");
	append("log.1", "d\n");
	expect_lines("d;");
}

Test(slo_tail, notices_truncation_even_if_the_file_has_regrown)
{
	append("log", "old\n");
	expect_lines("");
	cr_assert_eq(truncate("log", 0), 0);
	append("log", "first\nsecond\n");
	expect_lines("first;second;");
	cr_assert_eq(truncate("log", 0), 0);
	append("log", "x\n");
	expect_lines("x;");
}

Test(slo_tail, passes_over_the_hole_of_a_writer_that_does_not_append)
{
	int fd = open("log", O_WRONLY | O_CREAT, 0600);

	cr_assert_eq(pwrite(fd, "old\n", 4, 10000), 4);
	expect_lines("");
	cr_assert_eq(ftruncate(fd, 0), 0);
	cr_assert_eq(pwrite(fd, "new\n", 4, 10004), 4);
	expect_lines("new;");
	cr_assert_eq(ftruncate(fd, 0), 0);
	expect_lines("");
	cr_assert_eq(pwrite(fd, "late\n", 5, 200000), 5);
	close(fd);
	expect_lines("late;");
}

Test(slo_tail, reports_an_endless_line_once)
{
	static char endless[3 * TAIL_LINE_MAX];

	append("log", "");
	expect_lines("");
	memset(endless, 'x', sizeof(endless) - 1);
	append("log", endless);
	append("log", "x\nafter\n");
	expect_lines("LONG;after;");
}
