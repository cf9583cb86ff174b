/* Keeps branch lists without repeats. */
#include "decoder/branch_lists/lists.h"

#include "decoder/capture.h"
#include "decoder/counts/counts.h"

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
	ARRAY_FOR(owner, &lists->owners)
		binary_release(owner->binary);
	ARRAY_FREE(&lists->owners);
	ARRAY_FREE(&lists->all);
	ARRAY_FREE(&lists->atoms);
	table_free(&lists->owner_index);
	table_free(&lists->list_index);
	losses_free(&lists->losses);
	losses_free(&lists->inherited);
	free(lists);
}

const struct tw_losses *tw_branch_lists_losses(const struct tw_branch_lists *lists)
{
	return &lists->losses;
}

enum tw_status lists_add_owner(struct tw_branch_lists *lists, const struct list_owner *owner,
			       uint32_t *index)
{
	struct string_key key = identity_of(owner->binary);
	uint64_t *number =
		table_put(&lists->owner_index, key.a + owner->kernel_start, key.b + owner->base);

	/* As in counts, only the later builds of a path are keyed by their checksums. */
	if (number && *number &&
	    binary_compare_checksums(lists->owners.items[*number - 1].binary, owner->binary))
		number = table_put(&lists->owner_index, key.a + owner->kernel_start,
				   key.b + owner->base +
					   string_key(binary_checksum(owner->binary)).a);
	if (!number || (!*number && !ARRAY_PUSH(&lists->owners, *owner)))
		return TW_ENOMEM;
	if (!*number) {
		binary_retain(owner->binary);
		*number = lists->owners.count;
	}
	*index = (uint32_t)(*number - 1);

	struct list_owner *kept = &lists->owners.items[*index];

	if (kept->binary != owner->binary && is_better_name(owner->binary, kept->binary)) {
		binary_release(kept->binary);
		kept->binary = binary_retain(owner->binary);
	}
	return TW_OK;
}

static uint64_t hash_of(const struct branch_list *list, const uint8_t *atoms)
{
	uint64_t hash =
		((uint64_t)list->owner << 32 | list->atom_count) + (list->exception_address << 8);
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
	return known->owner == list->owner && known->atom_count == list->atom_count &&
	       known->exception_address == list->exception_address &&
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
			return TW_OK;
		}
	}
	list.atoms_at = lists->atoms.count;
	bytes_put(&lists->atoms, atoms, atom_bytes(list.atom_count));
	if (!number || lists->atoms.failed || !ARRAY_PUSH(&lists->all, list))
		return TW_ENOMEM;
	*number = lists->all.count;
	return TW_OK;
}

static enum tw_status add_all(struct tw_branch_lists *lists, const struct tw_branch_lists *more)
{
	uint32_t *owners = calloc(more->owners.count + 1, sizeof(*owners));
	enum tw_status status = owners ? TW_OK : TW_ENOMEM;

	for (size_t i = 0; status == TW_OK && i < more->owners.count; i++)
		status = lists_add_owner(lists, &more->owners.items[i], &owners[i]);
	for (size_t i = 0; status == TW_OK && i < more->all.count; i++) {
		struct branch_list list = more->all.items[i];

		list.owner = owners[list.owner];
		status = lists_add(lists, list, atoms_of(more, &list));
	}
	free(owners);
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
	else if (capture->profile)
		status = TW_EUNSUPPORTED;
	else if (capture->lists)
		status = add_all(lists, capture->lists);
	else
		status = lists_collect(lists, capture, &ours);
	losses_sort(&lists->losses);
	decode_opts_free(&ours);
	TRY(status);
	TRY(losses_inherit(&lists->inherited, &capture->losses));
	return losses_inherit(&lists->inherited, &lists->losses);
}

struct ranked_owner {
	const struct list_owner *owner;
};

static int compare_owners(const void *left, const void *right)
{
	const struct list_owner *a = ((const struct ranked_owner *)left)->owner;
	const struct list_owner *b = ((const struct ranked_owner *)right)->owner;
	int order = compare_binaries(a->binary, b->binary);

	if (order)
		return order;
	return a->base != b->base ? COMPARE(a->base, b->base)
				  : COMPARE(a->kernel_start, b->kernel_start);
}

/* The rank of each owner, to be freed. NULL if memory ran out. */
static size_t *rank_owners(const struct tw_branch_lists *lists)
{
	size_t count = lists->owners.count;
	struct ranked_owner *order = calloc(count + 1, sizeof(*order));
	size_t *ranks = order ? calloc(count + 1, sizeof(*ranks)) : NULL;

	if (ranks) {
		for (size_t i = 0; i < count; i++)
			order[i].owner = &lists->owners.items[i];
		qsort(order, count, sizeof(*order), compare_owners);
		for (size_t i = 0; i < count; i++)
			ranks[order[i].owner - lists->owners.items] = i;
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
	if (a->list->exception_address != b->list->exception_address)
		return COMPARE(a->list->exception_address, b->list->exception_address);
	return a->list->atom_count ? memcmp(a->atoms, b->atoms, atom_bytes(a->list->atom_count))
				   : 0;
}

struct sorted_list *lists_sort(const struct tw_branch_lists *lists)
{
	size_t *ranks = rank_owners(lists);
	struct sorted_list *sorted = ranks ? calloc(lists->all.count + 1, sizeof(*sorted)) : NULL;

	for (size_t i = 0; sorted && i < lists->all.count; i++) {
		const struct branch_list *list = &lists->all.items[i];

		sorted[i] = (struct sorted_list){ ranks[list->owner], list, atoms_of(lists, list) };
	}
	if (sorted)
		qsort(sorted, lists->all.count, sizeof(*sorted), compare_lists);
	free(ranks);
	return sorted;
}
