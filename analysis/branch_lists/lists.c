/* Keeps branch lists without repeats. */
#include "analysis/branch_lists/lists.h"

#include "analysis/branch_lists/saved_lists.h"
#include "analysis/counts/counts.h"
#include "base/sort.h"
#include "image/search.h"

enum tw_status tw_branch_lists_new(struct tw_branch_lists **lists)
{
	struct tw_branch_lists *fresh = calloc(1, sizeof(*fresh));

	if (fresh)
		*lists = fresh;
	return fresh ? TW_OK : TW_ENOMEM;
}

void tw_branch_lists_free(struct tw_branch_lists *lists)
{
	if (!lists)
		return;
	ARRAY_FOR(listed, &lists->binaries)
		binary_release(listed->binary);
	ARRAY_FREE(&lists->binaries);
	ARRAY_FREE(&lists->all);
	ARRAY_FREE(&lists->atoms);
	table_free(&lists->binary_index);
	table_free(&lists->list_index);
	losses_free(&lists->losses);
	losses_free(&lists->inherited);
	free(lists);
}

const struct tw_losses *tw_branch_lists_losses(const struct tw_branch_lists *lists)
{
	return &lists->losses;
}

bool is_kernel_code(const struct tw_binary *binary)
{
	const char *path = tw_binary_path(binary);

	/* The name comes first, to spare other binaries their loading. */
	return (*path == '[' || strstr(path, ".ko")) && binary_load(binary)->is_elf &&
	       (is_kernel_path(path) || binary_code_file(binary)->header.e_type == ET_REL);
}

bool list_binary_shift(const struct list_binary *listed, uint64_t *shift)
{
	uint64_t linked = 0;
	bool found = true;

	if (listed->base == BASE_KERNEL_CODE)
		found = binary_section_address(listed->binary, ".text", &linked);
	else if (listed->base == BASE_KERNEL_HEAD)
		found = binary_symbol_value(listed->binary, "_text", &linked);
	*shift = linked - listed->kernel_start;
	return found;
}

enum tw_status lists_add_binary(struct tw_branch_lists *lists, const struct list_binary *listed,
				uint32_t *index)
{
	struct string_key key = identity_of(listed->binary);
	uint64_t *number =
		table_put(&lists->binary_index, key.a + listed->kernel_start, key.b + listed->base);

	/* As in counts, only the later builds of a path are keyed by their checksums. */
	if (number && *number &&
	    binary_compare_checksums(lists->binaries.items[*number - 1].binary, listed->binary))
		number = table_put(&lists->binary_index, key.a + listed->kernel_start,
				   key.b + listed->base +
					   string_key(binary_checksum(listed->binary)).a);
	if (!number || (!*number && !ARRAY_PUSH(&lists->binaries, *listed)))
		return TW_ENOMEM;
	if (!*number) {
		binary_retain(listed->binary);
		*number = lists->binaries.count;
	}
	*index = (uint32_t)(*number - 1);

	struct list_binary *kept = &lists->binaries.items[*index];

	if (kept->binary != listed->binary && is_better_name(listed->binary, kept->binary)) {
		binary_release(kept->binary);
		kept->binary = binary_retain(listed->binary);
	}
	return TW_OK;
}

static uint64_t hash_of(const struct branch_list *list, const uint8_t *atoms)
{
	uint64_t hash = ((uint64_t)list->binary_index << 32 | list->atom_count) +
			(list->exception_address << 8) + (list->target << 12) +
			((uint64_t)list->waypoint_offset << 32 | list->waypoint);
	size_t size = atom_bytes(list->atom_count);

	for (size_t i = 0; i < size; i++) {
		hash = (hash ^ hash >> 32) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= atoms[i];
	}
	return hash;
}

static bool is_same_list(const struct tw_branch_lists *lists, const struct branch_list *known,
			 const struct branch_list *list, const uint8_t *atoms)
{
	return known->binary_index == list->binary_index && known->atom_count == list->atom_count &&
	       known->exception_address == list->exception_address &&
	       known->target == list->target && known->waypoint == list->waypoint &&
	       known->waypoint_offset == list->waypoint_offset &&
	       (!list->atom_count ||
		!memcmp(atoms_of(lists, known), atoms, atom_bytes(list->atom_count)));
}

enum tw_status lists_add(struct tw_branch_lists *lists, struct branch_list list,
			 const uint8_t *atoms)
{
	uint64_t *number;

	if ((!list.atom_count && !list.exception_address) || !list.count)
		return TW_OK;
	for (uint64_t hash = hash_of(&list, atoms);
	     (number = table_put(&lists->list_index, list.position, hash)) && *number; hash++) {
		struct branch_list *known = &lists->all.items[*number - 1];

		if (is_same_list(lists, known, &list, atoms)) {
			known->count = add_saturating(known->count, list.count);
			lists->last_added = (uint32_t)*number;
			return TW_OK;
		}
	}
	list.atoms_at = lists->atoms.count;
	bytes_put(&lists->atoms, atoms, atom_bytes(list.atom_count));
	if (!number || lists->atoms.failed || !ARRAY_PUSH(&lists->all, list))
		return TW_ENOMEM;
	*number = lists->last_added = (uint32_t)lists->all.count;
	return TW_OK;
}

static enum tw_status add_all(struct tw_branch_lists *lists, const struct tw_branch_lists *more)
{
	uint32_t *binaries = calloc(more->binaries.count + 1, sizeof(*binaries));
	enum tw_status status = binaries ? TW_OK : TW_ENOMEM;

	for (size_t i = 0; status == TW_OK && i < more->binaries.count; i++)
		status = lists_add_binary(lists, &more->binaries.items[i], &binaries[i]);
	for (size_t i = 0; status == TW_OK && i < more->all.count; i++) {
		struct branch_list list = more->all.items[i];

		list.binary_index = binaries[list.binary_index];
		status = lists_add(lists, list, atoms_of(more, &list));
	}
	free(binaries);
	return status;
}

static enum tw_status add_trace(struct tw_branch_lists *lists, const struct tw_capture *capture,
				const struct tw_decode_opts *opts)
{
	struct tw_branch_lists *fresh;

	if (!lists->binaries.count)
		return lists_add_trace(lists, capture, opts);
	TRY(tw_branch_lists_new(&fresh));

	enum tw_status status = lists_add_trace(fresh, capture, opts);

	if (status == TW_OK)
		status = losses_add_all(&lists->losses, &fresh->losses);
	if (status == TW_OK)
		status = add_all(lists, fresh);
	tw_branch_lists_free(fresh);
	return status;
}

enum tw_status tw_branch_lists_add(struct tw_branch_lists *lists, const struct tw_capture *capture,
				   const struct tw_decode_opts *opts)
{
	struct tw_decode_opts ours;
	enum tw_status status;

	TRY(decode_opts_copy(&ours, opts));
	ours.size = sizeof(ours); /* they are handed on */
	losses_free(&lists->losses);
	if (!capture_takes_filters(capture, &ours))
		status = TW_EINVAL;
	else if (saved_lists_of(capture))
		status = add_all(lists, saved_lists_of(capture));
	else if (capture->saved)
		status = TW_EUNSUPPORTED;
	else
		status = add_trace(lists, capture, &ours);
	losses_sort(&lists->losses);
	decode_opts_free(&ours);
	TRY(status);
	TRY(losses_inherit(&lists->inherited, &capture->losses));
	return losses_inherit(&lists->inherited, &lists->losses);
}

struct ranked_binary {
	const struct list_binary *listed;
};

static int compare_list_binaries(const void *left, const void *right)
{
	const struct list_binary *a = ((const struct ranked_binary *)left)->listed;
	const struct list_binary *b = ((const struct ranked_binary *)right)->listed;
	int order = compare_binaries(a->binary, b->binary);

	if (order)
		return order;
	return a->base != b->base ? COMPARE(a->base, b->base)
				  : COMPARE(a->kernel_start, b->kernel_start);
}

/* The rank of each listed, to be freed. NULL if memory ran out. */
static size_t *rank_binaries(const struct tw_branch_lists *lists)
{
	size_t count = lists->binaries.count;
	struct ranked_binary *order = calloc(count + 1, sizeof(*order));
	size_t *ranks = order ? calloc(count + 1, sizeof(*ranks)) : NULL;

	if (ranks) {
		for (size_t i = 0; i < count; i++)
			order[i].listed = &lists->binaries.items[i];
		qsort(order, count, sizeof(*order), compare_list_binaries);
		for (size_t i = 0; i < count; i++)
			ranks[order[i].listed - lists->binaries.items] = i;
	}
	free(order);
	return ranks;
}

static int compare_lists(const void *left, const void *right)
{
	const struct sorted_list *a = left;
	const struct sorted_list *b = right;

	if (a->rank != b->rank)
		return COMPARE(a->rank, b->rank);
	if (a->list->position != b->list->position)
		return COMPARE(a->list->position, b->list->position);
	if (a->list->atom_count != b->list->atom_count)
		return COMPARE(a->list->atom_count, b->list->atom_count);

	int order = a->list->atom_count
			    ? memcmp(a->atoms, b->atoms, atom_bytes(a->list->atom_count))
			    : 0;

	if (order || a->list->target != b->list->target)
		return order ? order : COMPARE(a->list->target, b->list->target);
	if (a->list->waypoint_offset != b->list->waypoint_offset)
		return COMPARE(a->list->waypoint_offset, b->list->waypoint_offset);
	if (a->list->waypoint != b->list->waypoint)
		return COMPARE(a->list->waypoint, b->list->waypoint);
	return COMPARE(a->list->exception_address, b->list->exception_address);
}

struct sorted_list *lists_sort(const struct tw_branch_lists *lists)
{
	size_t *ranks = rank_binaries(lists);
	struct sorted_list *sorted = ranks ? calloc(lists->all.count + 1, sizeof(*sorted)) : NULL;

	for (size_t i = 0; sorted && i < lists->all.count; i++) {
		const struct branch_list *list = &lists->all.items[i];
		uint64_t rank = ranks[list->binary_index];

		sorted[i] = (struct sorted_list){ rank << 32 | MIN(list->position, UINT32_MAX),
						  rank, list, atoms_of(lists, list) };
	}
	if (sorted &&
	    !sort_by_first_word(sorted, lists->all.count, sizeof(*sorted), compare_lists)) {
		free(sorted);
		sorted = NULL;
	}
	free(ranks);
	return sorted;
}
