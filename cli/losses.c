#include "cli/losses.h"

#include "cli/messages.h"
#include "formats/perf_layout.h"
#include "formats/write/text/out.h"
#include "image/binary.h"

#include <inttypes.h>

enum {
	MAX_LINES_PER_REASON = 8,
	MAX_NAMED_PER_REASON = 100,
	MAX_QUOTED_SIZE = 512, /* of a path or a cause, so that the cure always fits on the line */
};

/* The losses of one input. */
struct summary {
	const char *input;
	const struct tw_losses *losses;
	const struct loss_shares *shares;
};

static const struct loss_wording wordings[] = {
	[TW_LOSS_TRUNCATED_FILE] = { "the file is cut short", "it ends before its data does",
				     "copy it again, or let the recorder finish" },
	[TW_LOSS_MALFORMED_FILE] = { "part of the input was skipped", "a file is malformed",
				     "correct it, or take the snapshot again" },
	[TW_LOSS_RECORDS] = { "side-band records were lost", "mappings and threads may be missing",
			      "record with a larger data buffer (perf record -m)" },
	[TW_LOSS_BUFFER_FULL] = { "the recorder dropped trace", "its buffer was full",
				  "record with a larger AUX buffer (perf record -m ,SIZE)" },
	[TW_LOSS_MISSING_TRACE] = { "trace is missing", "the capture names bytes that it lacks",
				    "record or copy it again" },
	[TW_LOSS_UNSUPPORTED] = { "trace was skipped", "its protocol is not decoded",
				  "record plain instruction trace" },
	[TW_LOSS_FRAMING] = { "the frames are interrupted", "a barrier or a broken frame",
			      "use a larger buffer; for raw trace, check --framing" },
	[TW_LOSS_UNSYNCED] = { "bytes were skipped", "no sync point came before them",
			       "usual where a buffer wrapped; more frequent syncs lose less" },
	[TW_LOSS_OVERFLOW] = { "the trace unit overflowed", "it made more than its sink took",
			       "trace less code, or turn off timestamps and cycle counts" },
	[TW_LOSS_BAD_PACKET] = { "bad packet", "the trace is damaged",
				 "record again; for raw trace, check --protocol and --reg" },
	[TW_LOSS_BAD_FLOW] = { "packets contradict each other", "the trace is damaged",
			       "record again; for raw trace, check --protocol and --reg" },
	[TW_LOSS_NO_MAPPING] = { "execution left the known code", "nothing is mapped there",
				 "supply it with --elf FILE[@ADDRESS] or --image FILE@ADDRESS" },
	[TW_LOSS_NO_IMAGE] = { "no code", "it has none at that address",
			       "supply it with --sysroot DIR or --elf FILE" },
	[TW_LOSS_WRONG_BUILD_ID] = { "wrong build ID", "the file is not the one that ran",
				     "supply the recorded build with --sysroot DIR or --elf FILE" },
	[TW_LOSS_IMPOSSIBLE_ATOM] = { "impossible trace", "the code differs from what ran",
				      "supply the code that really ran, with --elf or --image" },
	[TW_LOSS_WRONG_IMAGE] = { "wrong image", "the trace shows that another build ran",
				  "supply that build with --sysroot DIR or --elf FILE" },
	[TW_LOSS_AMBIGUOUS] = { "trace was left out", "nothing tells which code ran",
				"record with timestamps and context IDs" },
	[TW_LOSS_OTHER] = { "a loss that this release does not know", "it has no name",
			    "a newer tracewalk explains it" },
};

static bool is_lack_of_code(enum tw_loss_reason reason)
{
	return reason == TW_LOSS_NO_MAPPING || reason == TW_LOSS_NO_IMAGE ||
	       reason == TW_LOSS_WRONG_BUILD_ID || reason == TW_LOSS_WRONG_IMAGE;
}

bool lacks_code(const struct tw_losses *losses)
{
	ARRAY_FOR(loss, &losses->entries)
		if (is_lack_of_code(loss->reason))
			return true;
	return false;
}

struct loss_wording loss_wording(const struct tw_loss *loss)
{
	struct loss_wording wording = { tw_loss_name(loss->reason), "unknown cause",
					"record again" };

	if ((size_t)loss->reason < ARRAY_SIZE(wordings) && wordings[loss->reason].what)
		wording = wordings[loss->reason];
	if (loss->detail)
		wording.cause = loss->detail;
	/* A reader that knows the cure gives it after the cause. */
	if (loss->detail && strstr(loss->detail, "; "))
		wording.cure = NULL;
	if (!loss->binary || !is_lack_of_code(loss->reason))
		return wording;
	/* What this machine has says nothing of the one that made the file. */
	if (loss->inherited) {
		if (!loss->detail && loss->reason == TW_LOSS_NO_IMAGE)
			wording.cause = "it was not found, or had none at an address that ran";
		return wording;
	}

	const struct binary_image *image = binary_load(loss->binary);

	if (image->problem)
		wording.cause = image->problem;
	if (image->is_module && !loss->detail && loss->reason == TW_LOSS_NO_IMAGE)
		wording.cause = "it calls into a file that is not at hand, or into its .init code";
	if (image->state == BINARY_NO_FILE)
		wording.cure =
			strstr(wording.cause, "; ")
				? NULL
				: "have its compiler write a jitdump, or give --image FILE@ADDRESS; for SPE's report, perf-PID.map is enough";
	if (strcmp(tw_binary_path(loss->binary), PERF_KERNEL_NAME) == 0)
		wording.cure = "give --elf vmlinux, or record with --kcore; for SPE's report, "
			       "--kallsyms FILE is enough";
	if (strcmp(tw_binary_path(loss->binary), "[vdso]") == 0)
		wording.cure = "copy it on the machine that recorded and give it as --elf vdso.so, "
			       "or use perf record --no-buildid-mmap";
	return wording;
}

/* In percent; negative if it is not known. */
static double share_of(const struct summary *summary, const struct tw_loss *loss)
{
	const uint64_t samples = summary->losses->samples;

	/* Without a place, it was not met in the trace. */
	if (!is_lack_of_code(loss->reason) || loss->inherited ||
	    (!loss->buffer && (samples || loss->reason != TW_LOSS_WRONG_IMAGE)))
		return -1;
	if (samples)
		return 100.0 * (double)loss->count / (double)samples;
	return summary->shares->atoms ? 100.0 * (double)loss_shares_atoms(summary->shares, loss) /
						(double)summary->shares->atoms
				      : -1;
}

static void add_share(struct phrase *parts, const struct summary *summary,
		      const struct tw_loss *loss)
{
	const double share = share_of(summary, loss);
	const bool is_estimate = summary->shares->is_estimate;
	const double least = is_estimate ? 1 : 0.1;
	const char *whole = summary->losses->samples ? "samples" : "trace";

	if (share >= least)
		phrase_add_item(parts, "%s%.*f%% of the %s", is_estimate ? "about " : "",
				!is_estimate, share, whole);
	else if (share >= 0)
		phrase_add_item(parts, "under %g%% of the %s", least, whole);
}

static void add_extent(struct phrase *line, const struct summary *summary,
		       const struct tw_loss *loss)
{
	bool has_address = is_lack_of_code(loss->reason) || loss->reason == TW_LOSS_IMPOSSIBLE_ATOM;
	struct phrase parts = { 0 };

	add_share(&parts, summary, loss);
	if (loss->count > 1)
		phrase_add_item(&parts, "%" PRIu64 " times", loss->count);
	else if (loss->count && (loss->bytes || loss->buffer || loss->offset))
		phrase_add_item(&parts, "once");
	if (loss->bytes)
		phrase_add_item(&parts, "%" PRIu64 " byte%s", loss->bytes, plural(loss->bytes));
	if (loss->buffer || loss->offset)
		phrase_add_item(&parts, "%sat offset 0x%" PRIx64, loss->count > 1 ? "first " : "",
				loss->offset);
	if (loss->buffer)
		phrase_add(&parts, " in %.*s", MAX_QUOTED_SIZE, loss->buffer);
	if (loss->buffer && has_address)
		phrase_add_item(&parts, "address 0x%" PRIx64, loss->address);
	if (parts.items)
		phrase_add(line, " (%s)", parts.text);
}

/* A binary that has proved to be another build is named for that alone. */
static bool is_explained(const struct tw_losses *losses, const struct tw_loss *loss)
{
	const struct tw_loss verdict = { TW_LOSS_WRONG_IMAGE, .binary = loss->binary,
					 .inherited = loss->inherited };

	return loss->binary &&
	       (loss->reason == TW_LOSS_IMPOSSIBLE_ATOM || loss->reason == TW_LOSS_BAD_FLOW ||
		loss->reason == TW_LOSS_NO_IMAGE) &&
	       losses_have(losses, &verdict);
}

/* Adds the most frequent of the losses that such a verdict stands for. */
static void add_evidence(struct phrase *line, const struct summary *summary,
			 const struct tw_loss *verdict)
{
	const struct tw_loss *most = NULL;

	ARRAY_FOR(loss, &summary->losses->entries)
		if (loss->detail && is_explained(summary->losses, loss) &&
		    !strcmp(tw_binary_path(loss->binary), tw_binary_path(verdict->binary)) &&
		    (!most || loss->count > most->count))
			most = loss;
	if (!most)
		return;
	/* Without the cure that it may end in. */
	phrase_add(line, ": %.*s", (int)MIN(strcspn(most->detail, ";"), MAX_QUOTED_SIZE),
		   most->detail);
	add_extent(line, summary, most);
}

static void say_loss(const struct summary *summary, const struct tw_loss *loss)
{
	struct loss_wording wording = loss_wording(loss);
	struct phrase line = { 0 };

	phrase_add(&line, "%s%s", loss->inherited ? "in what it was made from, " : "",
		   wording.what);
	if (loss->binary)
		phrase_add(&line, " for %.*s", MAX_QUOTED_SIZE, tw_binary_path(loss->binary));
	add_extent(&line, summary, loss);
	phrase_add(&line, ": %.*s", MAX_QUOTED_SIZE, wording.cause);
	if (loss->reason == TW_LOSS_WRONG_IMAGE && loss->binary)
		add_evidence(&line, summary, loss);
	if (wording.cure)
		phrase_add(&line, "; %s", wording.cure);
	say("%s: %s", summary->input, line.text);
}

/* By reason, then the costliest and the most frequent first, then by place. */
static int compare_losses(const void *left, const void *right, void *summary)
{
	const struct tw_loss *a = left;
	const struct tw_loss *b = right;

	if (a->reason != b->reason)
		return COMPARE(a->reason, b->reason);
	if (share_of(summary, a) != share_of(summary, b))
		return COMPARE(share_of(summary, b), share_of(summary, a));
	if (a->count != b->count)
		return COMPARE(b->count, a->count);
	return a->run != b->run ? COMPARE(a->run, b->run) : COMPARE(a->offset, b->offset);
}

static const char *command_that_lists(const struct tw_loss *loss)
{
	if (loss->inherited)
		return "profile --format jsonl";
	return loss->reason == TW_LOSS_UNSUPPORTED || is_lack_of_code(loss->reason) ? "info"
										    : "dump";
}

/* The cure is that of the lines before. */
static void say_briefly(const struct summary *summary, const struct tw_loss *loss)
{
	struct phrase share = { 0 };

	add_share(&share, summary, loss);
	say("%s: and for %.*s%s%s%s", summary->input, MAX_QUOTED_SIZE, tw_binary_path(loss->binary),
	    share.items ? " (" : "", share.text, share.items ? ")" : "");
}

static void say_reason(const struct summary *summary, const struct tw_loss *losses, size_t count)
{
	size_t unshown = 0;
	uint64_t times = 0;

	for (size_t i = 0; i < count; i++) {
		if (i < MAX_LINES_PER_REASON) {
			say_loss(summary, &losses[i]);
		} else if (i < MAX_NAMED_PER_REASON && losses[i].binary && !losses[i].inherited &&
			   is_lack_of_code(losses->reason)) {
			say_briefly(summary, &losses[i]);
		} else {
			unshown++;
			times = add_saturating(times, losses[i].count);
		}
	}
	if (unshown)
		say("%s: and %zu more like that (%" PRIu64 " time%s); 'tracewalk %s' shows them",
		    summary->input, unshown, times, plural(times), command_that_lists(losses));
}

void say_losses(const char *input, struct tw_losses *losses, const struct loss_shares *shares)
{
	struct summary summary = { input, losses, shares };
	struct tw_loss *entries = losses->entries.items;
	size_t count = 0;

	losses_sort(losses);
	ARRAY_FOR(loss, &losses->entries) {
		const struct tw_loss said = *loss;

		if (is_explained(losses, &said))
			continue;
		*loss = entries[count];
		entries[count++] = said;
	}
	if (count)
		qsort_r(entries, count, sizeof(*entries), compare_losses, &summary);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && entries[end].reason == entries[first].reason)
			end++;
		say_reason(&summary, &entries[first], end - first);
	}
}
