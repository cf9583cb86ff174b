#include "cli/branch_lists.h"

#include "analysis/branch_lists/saved_lists.h"
#include "analysis/names.h"
#include "decoder/core/capture.h"
#include "formats/write/profile/branch_lists.h"

#include <unistd.h>

struct list_collection {
	struct job *job;
	struct tw_branch_lists *lists;
	struct sorted_list *sorted;
	size_t count; /* of those that --binary leaves */
};

static bool add_capture(struct job *job, void *context, const char *path,
			const struct tw_capture *capture)
{
	struct list_collection *listing = context;

	if ((capture->saved && !saved_lists_of(capture)) ||
	    capture_has_trace(capture, TRACE_SAMPLES))
		return REFUSE("%s: branch lists are made of ETM trace, and this is %s; merge with "
			      "--format jsonl instead",
			      input_name(path), capture->saved ? capture->saved->what : "SPE");
	/* The filter may match in another input. */
	if (!job_check_filters(job, path, capture))
		return true;
	return job_end_decoding(job, path,
				tw_branch_lists_add(listing->lists, capture, &job->decode)) &&
	       job_report(job, path, capture, tw_branch_lists_losses(listing->lists));
}

static bool add_inputs(struct list_collection *listing)
{
	struct job *job = listing->job;

	if (tw_branch_lists_new(&listing->lists) != TW_OK)
		return REFUSE("out of memory");
	if (!job_visit_inputs(job, add_capture, listing))
		return false;
	/* The job's are those of the lists, and the inputs that were left out. */
	losses_free(&listing->lists->inherited);
	return losses_inherit(&listing->lists->inherited, &job->losses) == TW_OK ||
	       REFUSE("out of memory");
}

static const struct list_binary *list_binary_at(const struct list_collection *listing, size_t index)
{
	return &listing->lists->binaries.items[listing->sorted[index].list->binary_index];
}

/* The index after the last list of the same listed. */
static size_t end_of_binary(const struct list_collection *listing, size_t first, size_t count)
{
	size_t end = first;

	while (end < count && listing->sorted[end].rank == listing->sorted[first].rank)
		end++;
	return end;
}

static bool select_lists(struct list_collection *listing)
{
	const struct job *job = listing->job;
	size_t all = listing->lists->all.count;
	struct phrase others = { 0 };
	struct phrase unplaced = { 0 };

	listing->sorted = lists_sort(listing->lists);
	if (!listing->sorted)
		return REFUSE("out of memory");
	for (size_t first = 0, end = 0; first < all; first = end) {
		const struct list_binary *listed = list_binary_at(listing, first);

		end = end_of_binary(listing, first, all);
		if (!selects_binary(&job->selection, listed->binary)) {
			phrase_add_item(&others, "%s", tw_binary_path(listed->binary));
			continue;
		}
		if (is_unplaced(listed))
			phrase_add_item(&unplaced, "%s", tw_binary_path(listed->binary));
		while (first < end)
			listing->sorted[listing->count++] = listing->sorted[first++];
	}
	if (unplaced.items && !job->quiet)
		say("neither the capture nor a file tells the ELF addresses of %s, so only "
		    "tracewalk reads their lists; for simpleperf, supply the binaries with --sysroot DIR",
		    phrase_end_list(&unplaced));
	if (!listing->count && others.items)
		return REFUSE(
			"the profile is empty: --binary '%s' matches nothing; there are lists "
			"for: %s",
			job->binary.text, phrase_end_list(&others));
	return listing->count ||
	       REFUSE("the profile is empty: no atom that is selected follows an address in a "
		      "known binary; 'tracewalk dump --packets' shows what the trace holds");
}

static bool write_lists(const struct list_collection *listing, size_t first, size_t end)
{
	enum tw_status status = branch_list_write(&listing->job->output.out, listing->lists,
						  &listing->sorted[first], end - first, first > 0);

	if (status == TW_ELIMIT)
		return REFUSE(
			"the branch lists are past the limit of %d MiB; give fewer inputs, or "
			"write --format jsonl",
			MAX_BRANCH_LIST_SIZE >> 20);
	return status == TW_OK || REFUSE("%s", tw_status_text(status));
}

static bool write_folder(const struct list_collection *listing, const char *extension)
{
	struct output_folder folder = { .path = listing->job->output_path };
	bool done = true;

	for (size_t first = 0, end = 0; done && first < listing->count; first = end) {
		const struct tw_binary *binary = list_binary_at(listing, first)->binary;

		while (end < listing->count &&
		       binary_same(list_binary_at(listing, end)->binary, binary))
			end = end_of_binary(listing, end, listing->count);
		done = job_open_output_in(listing->job, &folder, binary_short_name(binary),
					  extension) &&
		       write_lists(listing, first, end);
	}
	table_free(&folder.names);
	return done;
}

bool write_branch_lists(struct job *job, const char *extension)
{
	struct list_collection listing = { .job = job };
	bool done;

	if (job->output_is_open && isatty(job->output.out.fd))
		return REFUSE("branch lists are not text; write them to a file with -o FILE");
	done = add_inputs(&listing) && select_lists(&listing) && job_check_strict(job) &&
	       (job->output_is_open ? write_lists(&listing, 0, listing.count)
				    : write_folder(&listing, extension));
	for (size_t i = 0; done && i < listing.lists->binaries.count; i++)
		done = check_complete(listing.lists->binaries.items[i].binary);
	free(listing.sorted);
	tw_branch_lists_free(listing.lists);
	return done;
}
