#include "analysis/inventory.h"

static enum tw_status add_run(struct inventory *inventory, struct table *index,
			      const struct tw_run *run)
{
	/* Equal names are one string. */
	const size_t place =
		TABLE_NUMBER(index, (uintptr_t)run->buffer, run->framing, &inventory->buffers,
			     (struct buffer_total){ .name = run->buffer, .framing = run->framing });

	if (!place)
		return TW_ENOMEM;
	inventory->buffers.items[place - 1].runs++;
	inventory->buffers.items[place - 1].bytes += run->size;
	inventory->runs++;
	inventory->bytes += run->size;
	return TW_OK;
}

static enum tw_status take_buffers(struct inventory *inventory, const struct selection *selection)
{
	enum tw_status status = TW_OK;
	struct table index = { 0 };
	const struct tw_run *run;

	for (size_t i = 0; status == TW_OK && (run = tw_capture_run(inventory->capture, i)); i++)
		if (selects_run(selection, inventory->capture, run))
			status = add_run(inventory, &index, run);
	table_free(&index);
	return status;
}

static int compare_threads(const void *left, const void *right)
{
	const struct thread *a = left;
	const struct thread *b = right;

	if (a->pid != b->pid)
		return COMPARE(a->pid, b->pid);
	return a->tid != b->tid ? COMPARE(a->tid, b->tid) : strcmp(a->name, b->name);
}

static enum tw_status take_threads(struct inventory *inventory, const struct tw_decode_opts *opts)
{
	const struct thread *thread;

	for (size_t i = 0; (thread = spaces_thread_at(inventory->capture->spaces, i)); i++)
		if (thread->tid >= 0 &&
		    (!(opts->filters & TW_FILTER_TID) || thread->tid == opts->tid) &&
		    !ARRAY_PUSH(&inventory->threads, *thread))
			return TW_ENOMEM;
	ARRAY_SORT(&inventory->threads, compare_threads);
	return TW_OK;
}

static int compare_binaries(const void *left, const void *right)
{
	const struct tw_binary *a = *(const struct tw_binary *const *)left;
	const struct tw_binary *b = *(const struct tw_binary *const *)right;
	int order = strcmp(tw_binary_path(a), tw_binary_path(b));

	if (!order)
		order = strcmp(tw_binary_build_id(a), tw_binary_build_id(b));
	return order ? order : COMPARE(binary_load(a)->state, binary_load(b)->state);
}

static enum tw_status take_binaries(struct inventory *inventory, const struct selection *selection)
{
	const struct mapping *mapping;
	size_t kept = 0;
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(inventory->capture->spaces, i, &pid)); i++)
		if (mapping->binary && selects_binary(selection, mapping->binary) &&
		    !ARRAY_PUSH(&inventory->binaries, mapping->binary))
			return TW_ENOMEM;
	ARRAY_SORT(&inventory->binaries, compare_binaries);
	ARRAY_FOR(binary, &inventory->binaries)
		if (!kept || compare_binaries(&inventory->binaries.items[kept - 1], binary) != 0)
			inventory->binaries.items[kept++] = *binary;
	inventory->binaries.count = kept;
	return TW_OK;
}

enum tw_status inventory_take(struct inventory *inventory, const struct tw_capture *capture,
			      const struct selection *selection)
{
	const struct tw_unit *unit;

	*inventory = (struct inventory){ .capture = capture };
	for (size_t i = 0; (unit = tw_capture_unit(capture, i)); i++)
		if (selects_unit(selection, unit) && !ARRAY_PUSH(&inventory->units, unit))
			return TW_ENOMEM;
	TRY(take_buffers(inventory, selection));
	TRY(take_threads(inventory, selection->decode));
	return take_binaries(inventory, selection);
}

void inventory_free(struct inventory *inventory)
{
	ARRAY_FREE(&inventory->units);
	ARRAY_FREE(&inventory->buffers);
	ARRAY_FREE(&inventory->threads);
	ARRAY_FREE(&inventory->binaries);
}
