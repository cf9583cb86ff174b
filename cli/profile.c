#include "cli/command.h"
#include "cli/counting.h"
#include "formats/profile/writers.h"
#include "formats/text/names.h"

struct profile_values {
	size_t format;
};

static const char *writer_name(size_t index)
{
	const struct profile_writer *writer = profile_writer_at(index);

	return writer ? writer->name : NULL;
}

#define FIELD(member) .field = offsetof(struct profile_values, member)

/* clang-format off */
static const struct option options[] = {
	{ "format", .value = "NAME", .type = OPTION_CHOICE, FIELD(format), .choice = writer_name,
	  .help = "what to write" },
	{ 0 },
};
/* clang-format on */

static bool write_file(struct job *job, const struct profile_writer *writer,
		       const struct profile *profile)
{
	struct tw_error error;

	return writer->write(&job->output.out, profile, &error) == TW_OK ||
	       REFUSE("%s", error.message);
}

static bool write_folder(struct job *job, const struct profile_writer *writer,
			 const struct profile *profile)
{
	struct output_folder folder = { .path = job->output_path };
	bool done = true;

	for (size_t i = 0; done && i < profile->count; i++) {
		struct profile part = *profile;

		part.binaries += i;
		part.count = 1;
		done = job_open_output_in(job, &folder, binary_short_name(part.binaries->binary),
					  writer->extension) &&
		       write_file(job, writer, &part);
	}
	table_free(&folder.names);
	return done;
}

static enum exit_status run(struct job *job, const void *own)
{
	const struct profile_values *values = own;
	const struct profile_writer *writer = profile_writer_at(values->format);
	bool to_folder = is_folder_path(job->output_path);
	struct counting counting = { 0 };
	bool done = (to_folder || job_open_output(job)) && count_inputs(job, &counting) &&
		    (!writer->needs_lines || check_source_lines(job, &counting, true));

	if (done) {
		struct profile profile = { .binaries = counting.selected.items,
					   .count = counting.selected.count };

		done = (to_folder ? write_folder : write_file)(job, writer, &profile);
	}
	counting_free(&counting);
	return job_finish(job, done);
}

const struct command profile_command = {
	.name = "profile",
	.summary = "count how often each range ran and each branch was taken",
	.operands = "INPUT...",
	.details = "Counts ranges and branches by binary, and adds up all the inputs.\n"
		   "With -o DIR/, each binary gets a file of its own.\n",
	.examples = "  tracewalk profile perf.data --sysroot rootfs --binary '/app$' -o app.txt\n"
		    "  tracewalk profile trace.bin --elf firmware.elf --format jsonl\n",
	.least_operands = 1,
	.most_operands = SIZE_MAX,
	.options = options,
	.values_size = sizeof(struct profile_values),
	.shared_options = ALL_SHARED_OPTIONS | TIME_OPTIONS,
	.run = run,
};
