#include "analysis/names.h"
#include "cli/branch_lists.h"
#include "cli/command.h"
#include "cli/counting.h"
#include "cli/sample_profile.h"
#include "formats/write/profile/writers.h"
#include "image/binary.h"

#include <ctype.h>
#include <stdio.h>
#include <unistd.h>

struct profile_values {
	size_t format;
	size_t addresses;
	struct number gcc_version;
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
	{ "gcc-version", .value = "N", .type = OPTION_NUMBER, FIELD(gcc_version), .least = 5,
	  .most = NEWEST_GCC_VERSION, .help = "which GCC reads --format gcc (default: the one that built it)" },
	{ 0 },
};
/* clang-format on */

struct writing {
	struct job *job;
	const struct profile_writer *writer;
	const struct profile_values *values;
	struct output_folder *folder; /* NULL: all goes into one file */
	struct bytes advice;	      /* lines, to be said once the files are there */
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

	if (writing->folder &&
	    !job_open_output_in(writing->job, writing->folder,
				binary_short_name(profile->binaries->binary), writer->extension))
		return false;
	if (writer->is_binary && isatty(output->out.fd))
		return REFUSE("a profile for %s is not text; name a file with -o", writer->name);
	if (writer->write(&output->out, profile) != TW_OK)
		return REFUSE("out of memory");
	if (writing->job->quiet || !writer->advise)
		return true;
	if (output->is_file)
		files.profile = output->name;
	/* Named after the profile, it is as distinct as that is. Binaries can share a name. */
	if (output->is_file && writer->result_extension) {
		snprintf(result, sizeof(result), "%.*s%s", (int)stem_size(output->name, writer),
			 output->name, writer->result_extension);
		files.result = result;
	}
	out_to_memory(&notes, &writing->advice);
	writer->advise(&notes, profile, &files);
	return out_flush(&notes) || REFUSE("out of memory");
}

/* Returns TW_OK, TW_EUNSUPPORTED if only this profile cannot be made, or another failure. */
static enum tw_status make_and_write(struct writing *writing, struct profile profile)
{
	struct sample_request request = {
		.counts = profile.binaries,
		.incoming = profile.incoming,
		.reader = { writing->writer->compiler,
			    (uint32_t)writing->values->gcc_version.value },
		.sampled = profile.sampled,
	};
	struct sample_profile samples = { 0 };
	enum tw_status status = TW_OK;

	if (request.reader.family != COMPILER_UNKNOWN)
		status = make_sample_profile(writing->job, &request, &samples);
	profile.samples = &samples;
	if (status == TW_OK && !write_file(writing, &profile))
		status = TW_EIO;
	sample_profile_free(&samples);
	return status;
}

static bool write_whole(struct writing *writing, const struct profile *profile)
{
	const struct profile_writer *writer = writing->writer;
	struct phrase joined = { 0 };
	struct phrase paths = { 0 };

	if (profile->count <= 1 || !writer->one_binary)
		return make_and_write(writing, *profile) == TW_OK;
	if (writer->joined_as)
		phrase_add(&joined, ", or join them with --format %s", writer->joined_as);
	for (size_t i = 0; i < profile->count; i++)
		phrase_add_item(&paths, "%s", tw_binary_path(profile->binaries[i].binary));
	return REFUSE(
		"a profile for %s holds one binary; choose with --binary REGEX, or write a file "
		"for each with -o DIR/%s; there are counts for: %s",
		writer->name, joined.text, phrase_end_list(&paths));
}

/* The names of their files do not tell such binaries apart. */
static bool has_namesake(const struct profile *profile, const struct tw_binary *binary)
{
	for (size_t i = 0; i < profile->count; i++)
		if (profile->binaries[i].binary != binary &&
		    !strcmp(binary_short_name(profile->binaries[i].binary),
			    binary_short_name(binary)))
			return true;
	return false;
}

static bool write_folder(struct writing *writing, const struct profile *profile)
{
	size_t written = 0;

	for (size_t i = 0; i < profile->count; i++) {
		const struct tw_binary *binary = profile->binaries[i].binary;
		struct profile part = *profile;

		part.binaries += i;
		part.count = 1;
		part.losses_counted_elsewhere = i > 0;

		enum tw_status status = make_and_write(writing, part);

		if (status != TW_OK && status != TW_EUNSUPPORTED)
			return false;
		written += status == TW_OK;
		if (status == TW_OK && !writing->job->quiet && has_namesake(profile, binary))
			say("%s is for %s%s%s", writing->job->output.name, tw_binary_path(binary),
			    *tw_binary_build_id(binary) ? ", build ID " : "",
			    tw_binary_build_id(binary));
	}
	writing->job->lost |= written < profile->count;
	return written;
}

/* Counts can be there without their binary, if they come from a saved profile. */
static bool check_found(struct job *job, struct counting *counting,
			const struct profile_writer *writer)
{
	bool drops = writer->needs_layout || writer->needs_lines || writer->needs_symbols;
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

/* What a stripped binary exports is too small a part of it. */
static bool check_symbols(const struct job *job, struct counting *counting)
{
	struct phrase stripped = { 0 };
	uint64_t address;
	size_t kept = 0;

	ARRAY_FOR(counts, &counting->selected) {
		if (binary_section_address(counts->binary, ".symtab", &address) ||
		    binary_debug_file(counts->binary))
			counting->selected.items[kept++] = *counts;
		else
			phrase_add_item(&stripped, "%s", tw_binary_path(counts->binary));
	}
	counting->selected.count = kept;
	if (stripped.items && !(kept && job->quiet))
		say("left out for lack of a symbol table: %s; give the unstripped file with --elf",
		    phrase_end_list(&stripped));
	return kept;
}

static bool write_counts(struct writing *writing, struct counting *counting)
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
		    (!writer->needs_lines || check_source_lines(writing->job, counting, true)) &&
		    (!writer->needs_symbols || check_symbols(writing->job, counting));
	struct profile profile = { .binaries = counting->selected.items,
				   .count = counting->selected.count,
				   .incoming = &incoming,
				   .addresses = (enum autofdo_addresses)writing->values->addresses,
				   .losses = &writing->job->losses,
				   .sampled = sampled };

	if (done && writer->needs_incoming_edges &&
	    incoming_edges_collect(&incoming, counting->counts) != TW_OK)
		done = REFUSE("out of memory");
	done = done && (writing->folder ? write_folder : write_whole)(writing, &profile);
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
	const struct profile_writer *writer = profile_writer_at(values->format);
	struct output_folder folder = { .path = job->output_path };
	struct writing writing = { job, writer, values,
				   .folder = is_folder_path(folder.path) ? &folder : NULL };
	struct counting counting = { .debug_flags = writer->compiler == COMPILER_LLVM
							    ? LLVM_DEBUG_FLAGS
							    : NULL };

	if (values->gcc_version.given && writer->compiler != COMPILER_GCC) {
		say("--gcc-version is for --format gcc");
		return EXIT_USAGE;
	}
	job->adds_inputs = true;

	bool done =
		(writing.folder || job_open_output(job)) &&
		(writer->write ? count_inputs(job, &counting) && write_counts(&writing, &counting)
			       : write_branch_lists(job, writer->extension));
	enum exit_status status = job_finish(job, done);

	if (status == EXIT_DONE)
		say_lines(&writing.advice);
	ARRAY_FREE(&writing.advice);
	table_free(&folder.names);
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
	.examples = "  tracewalk profile perf.data --binary '/app$' --format llvm -o app.prof\n"
		    "  tracewalk profile trace.bin --elf firmware.elf --format jsonl\n"
		    "  tracewalk profile maps/*.jsonl --format bolt -o profiles/\n",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.options = options,
	.values_size = sizeof(struct profile_values),
	.shared_options = CAPTURE_OPTIONS | TIME_OPTIONS,
	.run = run,
};
