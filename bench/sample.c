#include "bench/sample.h"

#include <err.h>
#include <inttypes.h>
#include <sys/stat.h>

void sample_start(struct bench_sample *sample)
{
	sample->from = usage_now(RUSAGE_SELF);
}

void sample_stop(struct bench_sample *sample)
{
	sample->to = usage_now(RUSAGE_SELF);
}

void sample_print(const struct bench_sample *sample, const struct tw_capture *capture)
{
	const struct found *found = &sample->found;

	usage_print(&sample->from, &sample->to);
	printf(",\"bytes\":%" PRIu64 ",\"found\":{\"items\":%" PRIu64 ",\"instructions\":%" PRIu64
	       ",\"checksum\":\"%" PRIx64 "\"}%s}\n",
	       sample->bytes ? sample->bytes : trace_bytes(capture), found->items,
	       found->instructions, found->checksum, sample->more);
}

bool must(enum tw_status status)
{
	if (status < TW_OK)
		errx(EXIT_FAILURE, "%s", tw_status_text(status));
	return status == TW_OK;
}

void must_have(bool memory)
{
	must(memory ? TW_OK : TW_ENOMEM);
}

struct tw_capture *must_open(const char *path, const char *code)
{
	const struct tw_code_file elf = { .path = code };
	struct tw_open_opts opts = { .size = sizeof(opts), .code_files = &elf };
	struct tw_capture *capture;
	struct tw_error error;
	struct stat status;

	if (!stat(code, &status) && S_ISDIR(status.st_mode))
		opts.sysroot = code;
	else if (*code)
		opts.code_file_count = 1;
	if (tw_capture_open(path, &opts, &capture, &error) != TW_OK)
		errx(EXIT_FAILURE, "%s", error.message);
	return capture;
}

uint64_t trace_bytes(const struct tw_capture *capture)
{
	uint64_t bytes = 0;

	ARRAY_FOR(run, &capture->runs)
		bytes += run->info.size;
	return bytes;
}
