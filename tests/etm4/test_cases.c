/* Runs the text cases of each protocol of instruction trace. */
#include "tests/support/script.h"
#include "tests/support/test.h"

#include <glob.h>
#include <stdio.h>

static struct sink_checks made;

static void run_file(void **state)
{
	assert_int_equal(script_run_file(*state, &made), 0);
}

/* With arguments, runs just those files. */
int main(int argc, char **argv)
{
	ARRAY(struct CMUnitTest) tests = { 0 };
	glob_t files;
	int failures;

	if (glob(SOURCE_DIR "/tests/{etm4,etm3,ptm,mtb}/cases/*.txt", GLOB_BRACE, NULL, &files))
		return 1;
	for (char **path = argc > 1 ? argv + 1 : files.gl_pathv; *path; path++)
		if (!ARRAY_PUSH(&tests, (struct CMUnitTest){ .name = basename(*path),
							     .test_func = run_file,
							     .initial_state = *path }))
			abort();
	failures = _cmocka_run_group_tests("cases", tests.items, tests.count, NULL, NULL);
	printf("compared: %u with the reference, %u through lists, %u by thread, %u by time\n",
	       made.reference, made.branch_lists, made.thread_filters, made.time_filters);
	failures += argc == 1 && !(made.reference && made.branch_lists && made.thread_filters &&
				   made.time_filters);
	ARRAY_FREE(&tests);
	globfree(&files);
	return failures;
}
