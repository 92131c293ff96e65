#include <criterion/criterion.h>
#include <stdlib.h>

#include "agent/core/stacks/folded.h"
#include "agent/core/stacks/profile.h"
#include "agent/core/stacks/scope.h"

Test(stacks, a_scope_covers_its_cgroup_and_those_below_in_any_hierarchy)
{
	cr_assert(scope_covers_line("/web", "0::/web\n"));
	cr_assert(scope_covers_line("/web/", "4:cpu,cpuacct:/web/a:b\n"));
	cr_assert(scope_covers_line("/", "0::/web\n"));
	cr_assert_not(scope_covers_line("/web", "0::/webmail\n"));
	cr_assert_not(scope_covers_line("/web", "0::/other:/web\n"));
	cr_assert_not(scope_covers_line("/web/a", "0::/web\n"));
	cr_assert_not(scope_covers("off", 1));
	cr_assert_lt(scope_check("web"), 0);
}

Test(stacks, a_folded_line_starts_with_the_process_and_its_outermost_function)
{
	char *line = fold_text("nginx;vfs_read;read;main"), *bare = fold_text("nginx");

	cr_assert_str_eq(line, "nginx;main;read;vfs_read");
	cr_assert_str_eq(bare, "nginx");
	free(line);
	free(bare);
}

Test(stacks, the_commonest_stack_is_one_of_the_commonest_function)
{
	json_t *profile = json_object();
	struct stack *stack;

	cr_assert_null(profile_commonest(profile));
	profile_add(profile, "db;log;main", 0, 50);
	profile_add(profile, "db;copy;sort;main", 1, 20);
	profile_add(profile, "db;copy;scan;main", 1, 40);
	profile_add(profile, "db", 0, 1000);
	stack = profile_commonest(profile);
	cr_assert(stack->count == 3 && stack->kernel_count == 1);
	cr_assert_str_eq(stack->functions[0], "copy");
	cr_assert_str_eq(stack->functions[1], "scan");
	free(stack);
	json_decref(profile);
}

Test(stacks, trimming_keeps_the_heaviest)
{
	json_t *folded = json_pack("{sisi}", "a;light", 5, "a;heavy", 4);
	json_t *more = json_pack("{sisi}", "a;heavy", 4, "a;other", 1);

	folded_merge(folded, more);
	folded_trim(folded, 10);
	cr_assert_eq(json_object_size(folded), 1);
	cr_assert_eq(json_number_at(folded, "a;heavy"), 8);
	json_decref(folded);
	json_decref(more);
}
