/* The true counts of a run, straight from QEMU's blocks, in the JSON Lines of a profile. */
#include "formats/write/text/json.h"
#include "record/emulate/tracer.h"

/* A place in the code, as one word. */
#define PLACE_ADDRESS GENMASK(47, 0)
#define PLACE_BINARY  GENMASK(63, 48) /* its number; 0: it has no file */

struct truth {
	struct out *out;
	struct table ranges;	   /* start and end, to a count */
	struct table not_taken;	   /* likewise */
	struct table branches;	   /* from and to, to a count */
	ARRAY(const char *) paths; /* by a binary's number */
};

struct counted_thread {
	struct truth *truth;
	struct guest_view *view;
};

static void *open_truth(struct record_job *recording)
{
	struct truth *truth = calloc(1, sizeof(*truth));

	if (truth)
		truth->out = recording->opts->truth;
	return truth;
}

static void *begin_thread(void *tracer, struct guest_thread *guest)
{
	struct counted_thread *thread = malloc(sizeof(*thread));

	if (thread)
		*thread = (struct counted_thread){ tracer, &guest->view };
	return thread;
}

/* *place is 0 for code that no file holds. */
static bool find_place(struct counted_thread *thread, uint64_t address, uint64_t *place)
{
	const struct guest_binary *binary = guest_locate(thread->view, &address);
	struct truth *truth = thread->truth;

	*place = 0;
	if (!binary)
		return true;
	while (truth->paths.count <= binary->number)
		if (binary->number > FIELD_GET(PLACE_BINARY, PLACE_BINARY) ||
		    !ARRAY_PUSH(&truth->paths, NULL))
			return false;
	truth->paths.items[binary->number] = binary->path;
	*place = FIELD_PREP(PLACE_BINARY, binary->number) | FIELD_PREP(PLACE_ADDRESS, address);
	return true;
}

static bool add_one(struct table *table, uint64_t a, uint64_t b)
{
	uint64_t *count = table_put(table, a, b);

	return count && ++*count;
}

static bool count_range(void *state, const struct executed_block *range)
{
	struct counted_thread *thread = state;
	struct truth *truth = thread->truth;
	uint64_t start, target;

	if (!find_place(thread, range->start, &start))
		return false;
	if (!start || range->start == range->end)
		return true;

	uint64_t end = start + (range->end - range->start);

	if (!add_one(&truth->ranges, start, end))
		return false;
	if (range->waypoint != TW_WAYPOINT_DIRECT && range->waypoint != TW_WAYPOINT_INDIRECT)
		return true;
	if (!range->taken)
		return add_one(&truth->not_taken, start, end);
	return find_place(thread, range->target, &target) &&
	       add_one(&truth->branches, end - A64_SIZE, target);
}

static bool hold_nothing(void *state)
{
	(void)state;
	return true;
}

static void write_place(struct truth *truth, const char *binary_key, const char *address_key,
			uint64_t place)
{
	if (!place)
		return;
	json_string(truth->out, binary_key, truth->paths.items[FIELD_GET(PLACE_BINARY, place)]);
	json_hex(truth->out, address_key, FIELD_GET(PLACE_ADDRESS, place));
}

static void write_range(struct truth *truth, const struct table_entry *range)
{
	const uint64_t *not_taken = table_find(&truth->not_taken, range->key[0], range->key[1]);
	uint64_t end = FIELD_GET(PLACE_ADDRESS, range->key[1]);

	json_begin(truth->out, "range");
	write_place(truth, "binary", "start", range->key[0]);
	json_hex(truth->out, "last", end - A64_SIZE);
	json_hex(truth->out, "end", end);
	json_number(truth->out, "count", range->value);
	json_number(truth->out, "not_taken", not_taken ? *not_taken : 0);
	json_end(truth->out);
}

static void write_branch(struct truth *truth, const struct table_entry *branch)
{
	json_begin(truth->out, "branch");
	write_place(truth, "binary", "from", branch->key[0]);
	write_place(truth, "to_binary", "to", branch->key[1]);
	json_number(truth->out, "count", branch->value);
	json_end(truth->out);
}

static int compare_entries(const void *left, const void *right)
{
	const uint64_t *a = ((const struct table_entry *)left)->key;
	const uint64_t *b = ((const struct table_entry *)right)->key;

	return a[0] != b[0] ? COMPARE(a[0], b[0]) : COMPARE(a[1], b[1]);
}

static void close_truth(void *tracer)
{
	struct truth *truth = tracer;

	/* Sorting spoils a table for look-ups, and none follows. */
	ARRAY_SORT(&truth->ranges.entries, compare_entries);
	ARRAY_SORT(&truth->branches.entries, compare_entries);
	TABLE_FOR(range, &truth->ranges)
		write_range(truth, range);
	TABLE_FOR(branch, &truth->branches)
		write_branch(truth, branch);
	table_free(&truth->ranges);
	table_free(&truth->not_taken);
	table_free(&truth->branches);
	ARRAY_FREE(&truth->paths);
	free(truth);
}

const struct tracer truth_tracer = {
	open_truth, begin_thread, count_range, hold_nothing, free, close_truth, NULL,
};
