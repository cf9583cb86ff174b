/* Lists have too little to decide the forms of a kernel's patch sites by, so those stay open. */
#include "analysis/branch_lists/lists.h"
#include "disasm/blocks.h"
#include "image/kernel/sites.h"

/* Sites are sorted by unsigned addresses, and a module's can wrap below 0. */
#define SORTING_SHIFT BIT(63)

/* The keys are a binary and an address of it at which a list begins. */
static enum tw_status note_starts(const struct tw_branch_lists *lists, struct table *starts)
{
	uint64_t *shifts = calloc(lists->binaries.count, sizeof(*shifts));
	bool ok = shifts;

	for (size_t i = 0; ok && i < lists->binaries.count; i++)
		list_binary_shift(&lists->binaries.items[i], &shifts[i]);
	for (size_t i = 0; ok && i < lists->all.count; i++) {
		const struct branch_list *list = &lists->all.items[i];
		const struct tw_binary *binary = lists->binaries.items[list->binary_index].binary;

		if (is_kernel_code(binary))
			ok = table_put(starts, (uintptr_t)binary,
				       list->position + shifts[list->binary_index]);
	}
	free(shifts);
	return ok ? TW_OK : TW_ENOMEM;
}

struct opening {
	const struct tw_branch_lists *lists;
	struct scanner *scanner;
	struct table starts;
	struct table done; /* binaries, which can be listed with several bases */
};

/* ftrace returns to just after a site that calls it. Only a return stack can hide that. */
static bool is_untraced(const struct opening *opening, const struct tw_binary *binary,
			uint64_t address)
{
	return !opening->lists->may_pass_returns &&
	       !table_find(&opening->starts, (uintptr_t)binary, address + A64_SIZE);
}

static enum tw_status open_site(const struct opening *opening, const struct tw_binary *binary,
				const struct patch_site *site, enum condition_kind kind)
{
	const uint64_t address = site->address - SORTING_SHIFT;
	uint8_t code[A64_SIZE];
	struct block forms[2];

	if (kind == CONDITION_FTRACE && site->forms[false] != UNKNOWN_FORM &&
	    is_untraced(opening, binary, address)) {
		store_le(code, site->forms[false], sizeof(code));
		binary_overwrite(binary, address, code, sizeof(code));
		return TW_OK;
	}
	TRY(block_of_form(opening->scanner, site->forms[false], &forms[false]));
	TRY(block_of_form(opening->scanner, site->forms[true], &forms[true]));
	if ((form_is_straight(&forms[false]) && form_is_straight(&forms[true])) ||
	    binary_next_open(binary, address))
		return TW_OK;
	return binary_leave_open(binary, (struct open_instruction){ .address = address });
}

static enum tw_status open_sites_of(struct opening *opening, const struct tw_binary *binary)
{
	if (!is_kernel_code(binary) || table_find(&opening->done, (uintptr_t)binary, 0))
		return TW_OK;
	if (!opening->done.entries.count)
		TRY(note_starts(opening->lists, &opening->starts));
	if (!table_put(&opening->done, (uintptr_t)binary, 0))
		return TW_ENOMEM;

	struct patch_sites *sites =
		patch_sites_read(&(struct kernel_part){ binary, SORTING_SHIFT }, 1, NULL);
	enum tw_status status = sites ? TW_OK : TW_ENOMEM;

	for (size_t i = 0; status == TW_OK && i < sites->all.count; i++)
		status = open_site(opening, binary, &sites->all.items[i],
				   sites->conditions.items[sites->all.items[i].condition]);
	patch_sites_free(sites);
	return status;
}

enum tw_status lists_open_sites(const struct tw_branch_lists *lists)
{
	struct opening opening = { .lists = lists, .scanner = scanner_new(TW_WALKER_FAST) };
	enum tw_status status = opening.scanner ? TW_OK : TW_ENOMEM;

	for (size_t i = 0; status == TW_OK && i < lists->binaries.count; i++)
		status = open_sites_of(&opening, lists->binaries.items[i].binary);
	scanner_free(opening.scanner);
	table_free(&opening.starts);
	table_free(&opening.done);
	return status;
}
