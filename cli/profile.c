#include "cli/branch_lists.h"
#include "cli/command.h"
#include "cli/counting.h"
#include "disasm/binary.h"
#include "formats/profile/writers.h"
#include "formats/text/names.h"

struct profile_values {
	size_t format;
	size_t addresses;
};

static const char *writer_name(size_t index)
{
	const struct profile_writer *writer = profile_writer_at(index);

	return writer ? writer->name : NULL;
}

static const char *addresses_name(size_t index)
{
	static const char *const names[] = {
		[AUTOFDO_FILE_OFFSET] = "file-offset", [AUTOFDO_FIRST_SEGMENT] = "first-segment"
	};

	return NAME_AT(names, index);
}

#define FIELD(member) .field = offsetof(struct profile_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format), .choice = writer_name,
	  .help = "what to write" },
	{ "addresses", .value = "BASE", .type = OPTION_CHOICE, FIELD(addresses),
	  .choice = addresses_name, .help = "of autofdo; its release 0.19 wants the second" },
	{ 0 },
};
/* clang-format on */

struct writing {
	struct job *job;
	const struct profile_writer *writer;
	struct bytes advice; /* lines, to be said once the files are there */
};

static bool write_file(struct writing *writing, const struct profile *profile, const char *path)
{
	struct tw_error error;
	struct out notes;

	if (writing->writer->write(&writing->job->output.out, profile, &error) != TW_OK)
		return REFUSE("%s", error.message);
	if (writing->job->quiet || !writing->writer->advise)
		return true;
	out_to_memory(&notes, &writing->advice);
	writing->writer->advise(&notes, profile, path);
	return out_flush(&notes) || REFUSE("out of memory");
}

static bool write_whole(struct writing *writing, const struct profile *profile)
{
	const char *path = writing->job->output_path;
	struct phrase paths = { 0 };

	if (profile->count <= 1 || !writing->writer->one_binary)
		return write_file(writing, profile,
				  path && strcmp(path, "-") != 0 ? path : "PROFILE");
	for (size_t i = 0; i < profile->count; i++)
		phrase_add_item(&paths, "%s", tw_binary_path(profile->binaries[i].binary));
	return REFUSE(
		"a profile for %s holds one binary; choose with --binary REGEX, or write a file "
		"for each with -o DIR/; there are counts for: %s",
		writing->writer->name, phrase_end_list(&paths));
}

static bool write_folder(struct writing *writing, const struct profile *profile)
{
	struct job *job = writing->job;
	struct output_folder folder = { .path = job->output_path };
	bool done = true;

	for (size_t i = 0; done && i < profile->count; i++) {
		struct profile part = *profile;

		part.binaries += i;
		part.count = 1;
		part.losses_counted_elsewhere = i > 0;
		done = job_open_output_in(job, &folder, binary_short_name(part.binaries->binary),
					  writing->writer->extension) &&
		       write_file(writing, &part, job->output.name);
	}
	table_free(&folder.names);
	return done;
}

/* Counts can be there without their binary, if they come from a saved profile. */
static bool drop_missing(struct job *job, struct counting *counting, const char *format)
{
	size_t kept = 0;

	ARRAY_FOR(counts, &counting->selected) {
		if (binary_load(counts->binary)->state == BINARY_LOADED) {
			counting->selected.items[kept++] = *counts;
			continue;
		}
		job->lost = true;
		if (!job->quiet || job->strict)
			say("warning: %s is left out: it was not found, and the addresses of %s "
			    "depend on its layout",
			    tw_binary_path(counts->binary), format);
	}
	counting->selected.count = kept;
	return kept || REFUSE("the profile is empty: the binaries that ran were not found; supply "
			      "them with --sysroot DIR or --elf FILE");
}

static bool write_counts(struct writing *writing, const struct profile_values *values,
			 struct counting *counting, bool to_folder)
{
	const struct profile_writer *writer = writing->writer;
	struct arrivals arrivals = { 0 };
	bool sampled = tw_counts_sampled(counting->counts);

	if (sampled && writer->needs_trace)
		return REFUSE(
			"%s needs every instruction that ran, and SPE has only samples; record "
			"with -e cs_etm//u, or choose another --format",
			writer->name);

	bool done = (!writer->needs_lines || check_source_lines(writing->job, counting, true)) &&
		    (!writer->needs_layout || drop_missing(writing->job, counting, writer->name));
	struct profile profile = { .binaries = counting->selected.items,
				   .count = counting->selected.count,
				   .arrivals = &arrivals,
				   .addresses = (enum autofdo_addresses)values->addresses,
				   .losses = &writing->job->losses,
				   .sampled = sampled };

	if (done && writer->one_binary && arrivals_collect(&arrivals, counting->counts) != TW_OK)
		done = REFUSE("out of memory");
	done = done && (to_folder ? write_folder : write_whole)(writing, &profile);
	ARRAY_FREE(&arrivals.list);
	return done && check_counted(counting);
}

static void say_lines(const struct bytes *text)
{
	for (size_t at = 0; at < text->count;) {
		const char *line = (const char *)text->items + at;
		const char *end = memchr(line, '\n', text->count - at);

		say("%.*s", (int)(end - line), line);
		at += (size_t)(end - line) + 1;
	}
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct profile_values *values = own;
	struct writing writing = { .job = job, .writer = profile_writer_at(values->format) };
	bool to_folder = is_folder_path(job->output_path);
	struct counting counting = { .wants_code = writing.writer->needs_lines };
	bool done = (to_folder || job_open_output(job)) &&
		    (writing.writer->write
			     ? count_inputs(job, &counting) &&
				       write_counts(&writing, values, &counting, to_folder)
			     : write_branch_lists(job, writing.writer->extension));
	enum exit_status status = job_finish(job, done);

	if (status == EXIT_DONE)
		say_lines(&writing.advice);
	ARRAY_FREE(&writing.advice);
	counting_free(&counting);
	return status;
}

const struct command profile_command = {
	.name = "profile",
	.summary = "count how often each range ran and each branch was taken",
	.operands = "INPUT...",
	.details = "Counts ranges and branches by binary, and adds up all the inputs: captures,\n"
		   "branch lists and JSON Lines profiles.\n"
		   "With -o DIR/, each binary gets a file of its own.\n",
	.examples = "  tracewalk profile perf.data --sysroot rootfs --binary '/app$' -o app.txt\n"
		    "  tracewalk profile trace.bin --elf firmware.elf --format jsonl\n"
		    "  tracewalk profile maps/*.jsonl --format bolt -o profiles/\n",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.options = options,
	.values_size = sizeof(struct profile_values),
	.shared_options = ALL_SHARED_OPTIONS | TIME_OPTIONS,
	.run = run,
};
