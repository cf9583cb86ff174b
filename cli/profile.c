#include "analysis/names.h"
#include "cli/branch_lists.h"
#include "cli/command.h"
#include "cli/counting.h"
#include "formats/write/profile/writers.h"
#include "image/binary.h"

#include <ctype.h>
#include <stdio.h>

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
	  .choice = addresses_name, .help = "of autofdo and simpleperf; AutoFDO 0.19 wants the second" },
	{ 0 },
};
/* clang-format on */

struct writing {
	struct job *job;
	const struct profile_writer *writer;
	struct bytes advice; /* lines, to be said once the files are there */
};

/* The length of a path without the format's extension, or else without one of letters. */
static size_t stem_size(const char *path, const struct profile_writer *writer)
{
	const char *name = basename(path);
	const char *own = name + strlen(name) - MIN(strlen(name), strlen(writer->extension));
	const char *dot = strrchr(name, '.');

	if (own > name && strcmp(own, writer->extension) == 0)
		return (size_t)(own - path);
	if (!dot || dot == name || strcasecmp(dot, writer->result_extension) == 0)
		return strlen(path);
	for (const char *at = dot + 1; *at; at++)
		if (!isalpha((uint8_t)*at))
			return strlen(path);
	return (size_t)(dot - path);
}

static bool write_file(struct writing *writing, const struct profile *profile)
{
	const struct profile_writer *writer = writing->writer;
	struct output_file *output = &writing->job->output;
	struct next_files files = { NULL, NULL };
	char result[2 * PATH_MAX];
	struct out notes;

	if (writer->write(&output->out, profile) != TW_OK)
		return REFUSE("out of memory");
	if (writing->job->quiet || !writer->advise)
		return true;
	/* Named after the profile, it is as distinct as that is. Binaries can share a name. */
	if (output->is_file && writer->result_extension) {
		snprintf(result, sizeof(result), "%.*s%s", (int)stem_size(output->name, writer),
			 output->name, writer->result_extension);
		files = (struct next_files){ output->name, result };
	}
	out_to_memory(&notes, &writing->advice);
	writer->advise(&notes, profile, &files);
	return out_flush(&notes) || REFUSE("out of memory");
}

static bool write_whole(struct writing *writing, const struct profile *profile)
{
	const struct profile_writer *writer = writing->writer;
	struct phrase joined = { 0 };
	struct phrase paths = { 0 };

	if (profile->count <= 1 || !writer->one_binary)
		return write_file(writing, profile);
	if (writer->joined_as)
		phrase_add(&joined, ", or join them with --format %s", writer->joined_as);
	for (size_t i = 0; i < profile->count; i++)
		phrase_add_item(&paths, "%s", tw_binary_path(profile->binaries[i].binary));
	return REFUSE(
		"a profile for %s holds one binary; choose with --binary REGEX, or write a file "
		"for each with -o DIR/%s; there are counts for: %s",
		writer->name, joined.text, phrase_end_list(&paths));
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
		       write_file(writing, &part);
	}
	table_free(&folder.names);
	return done;
}

/* Counts can be there without their binary, if they come from a saved profile. */
static bool check_found(struct job *job, struct counting *counting,
			const struct profile_writer *writer)
{
	bool drops = writer->needs_layout || writer->needs_lines;
	size_t kept = 0;

	ARRAY_FOR(counts, &counting->selected) {
		bool found = binary_load(counts->binary)->state == BINARY_LOADED;

		if (found || !drops)
			counting->selected.items[kept++] = *counts;
		job->lost |= !found;
		if (!found && (!job->quiet || job->strict))
			say("%s %s: it was not found, and %s needs its code; supply it with --sysroot DIR "
			    "or --elf FILE",
			    tw_binary_path(counts->binary),
			    drops ? "is left out" : "lacks the returns from its calls",
			    writer->name);
	}
	counting->selected.count = kept;
	return kept ? job_check_strict(job)
		    : REFUSE("the profile is empty: the binaries that ran were not found; supply "
			     "them with --sysroot DIR or --elf FILE");
}

static bool write_counts(struct writing *writing, const struct profile_values *values,
			 struct counting *counting, bool to_folder)
{
	const struct profile_writer *writer = writing->writer;
	struct incoming_edges incoming = { 0 };
	bool sampled = tw_counts_sampled(counting->counts);

	if (sampled && writer->needs_trace)
		return REFUSE(
			"%s needs every instruction that ran, and SPE has only samples; record "
			"with -e cs_etm//u, or choose another --format",
			writer->name);

	bool done = (writer->names_builds || drop_other_builds(writing->job, counting)) &&
		    (!(writer->needs_layout || writer->needs_code) ||
		     check_found(writing->job, counting, writer)) &&
		    (!writer->needs_lines || check_source_lines(writing->job, counting, true));
	struct profile profile = { .binaries = counting->selected.items,
				   .count = counting->selected.count,
				   .incoming = &incoming,
				   .addresses = (enum autofdo_addresses)values->addresses,
				   .losses = &writing->job->losses,
				   .sampled = sampled };

	if (done && writer->needs_incoming_edges &&
	    incoming_edges_collect(&incoming, counting->counts) != TW_OK)
		done = REFUSE("out of memory");
	done = done && (to_folder ? write_folder : write_whole)(writing, &profile);
	ARRAY_FREE(&incoming.list);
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
	struct counting counting = { 0 };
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
