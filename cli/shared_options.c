/* The options that several subcommands take. */
#include "cli/job.h"

#include "analysis/names.h"
#include "cli/debuginfod.h"
#include "cli/input_files.h"
#include "cli/spe_options.h"
#include "decoder/stream/protocols.h"
#include "formats/read/raw/given.h"
#include "formats/registers.h"
#include "image/image_file.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum {
	MAX_TRACE_ID = 0x7f,
	MAX_THREADS = 1024, /* more than any machine has cores to use */
};

#define FIELD(member) .field = offsetof(struct job, member)

/* A NULL register is MIDR. */
static bool set_register(struct tw_open_opts *opts, const struct named_register *named,
			 const char *text, struct tw_error *error)
{
	uint64_t value;

	if (!parse_number(text, &value) || (named && value > UINT32_MAX))
		return FAIL(error, false, "the value must be a %d-bit number, with 0x if it is hex",
			    named ? 32 : 64);
	if (!named) {
		opts->midr = value;
		return true;
	}
	if (!registers_suit(opts, (enum tw_protocol)FIELD_SHIFT(named->protocols)) &&
	    named->setting)
		return FAIL(error, false, "give the registers of only one protocol");
	opts->given |= named->setting;
	register_set(&opts->registers, named, (uint32_t)value);
	return true;
}

static bool assigns_to(const char *text, const char *name)
{
	return !strncasecmp(text, name, strlen(name)) && text[strlen(name)] == '=';
}

/* Those that a snapshot or perf.data lists beside the rest, and that decoding does not need. */
static bool is_idle_register(const char *text)
{
	static const char *const starts[] = { "TRCIDR9=",  "TRCIDR10=", "TRCIDR11=",
					      "TRCIDR12=", "TRCIDR13=", "TRCAUTHSTATUS=" };
	uint64_t value;

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (strncasecmp(text, starts[i], strlen(starts[i])) == 0)
			return parse_number(text + strlen(starts[i]), &value);
	return false;
}

static bool take_register(void *field, const char *text, struct tw_error *error)
{
	const struct named_register *named;
	struct phrase names = { 0 };

	if (is_idle_register(text))
		return true;
	if (assigns_to(text, "MIDR"))
		return set_register(field, NULL, strchr(text, '=') + 1, error);
	for (size_t i = 0; (named = register_at(i)); i++) {
		if (assigns_to(text, named->name))
			return set_register(field, named, strchr(text, '=') + 1, error);
		phrase_add_item(&names, "%s", named->name);
	}
	phrase_add_item(&names, "MIDR");
	return FAIL(error, false, "give NAME=VALUE, where NAME is one of %s",
		    phrase_end_list(&names));
}

static bool take_code_file(struct code_files *files, const char *text, bool is_image,
			   struct tw_error *error)
{
	struct tw_code_file file = { .is_image = is_image };
	const char *at = strrchr(text, '@');
	bool needs_address = is_image && !image_file_is_text(text);

	/* A path can hold an @ of its own. */
	if (at && (needs_address || access(text, F_OK) != 0)) {
		file.has_address = parse_number(at + 1, &file.address);
		if (!file.has_address && !strpbrk(at, "/."))
			return FAIL(error, false, "'%s' is not an address such as 0x8000", at + 1);
	}
	/* The address of a Thumb function, as a symbol or a debugger gives it, has bit 0 set. */
	file.address &= ~UINT64_C(1);
	if (at == text || (needs_address && !file.has_address))
		return FAIL(
			error, false,
			"give FILE@ADDRESS, such as code.bin@0x8000, or an existing file of Intel HEX or S-records");

	char *path = file.has_address ? strndup(text, (size_t)(at - text)) : strdup(text);

	file.path = path;
	if (path && ARRAY_PUSH(&files->list, file))
		return true;
	free(path);
	return FAIL(error, false, "out of memory");
}

static bool take_elf(void *field, const char *text, struct tw_error *error)
{
	return take_code_file(field, text, false, error);
}

static bool take_image(void *field, const char *text, struct tw_error *error)
{
	return take_code_file(field, text, true, error);
}

static bool take_pattern(void *field, const char *text, struct tw_error *error)
{
	struct binary_pattern *pattern = field;

	if (pattern->text)
		return FAIL(error, false, "give one pattern; 'a|b' matches either");

	int result = regcomp(&pattern->regex, text, REG_EXTENDED | REG_NOSUB);

	if (result) {
		char reason[sizeof(error->message) / 2];

		regerror(result, &pattern->regex, reason, sizeof(reason));
		return FAIL(error, false, "not an extended regular expression: %s", reason);
	}
	pattern->text = text;
	return true;
}

/* The choices are "auto" and then the protocols that are decoded. */
static const char *raw_protocol_name(size_t choice)
{
	if (!choice)
		return "auto";
	enum tw_protocol protocol = decoded_protocol(choice - 1);

	return protocol == TW_PROTOCOL_OTHER ? NULL : protocol_name(protocol);
}

static const char *walker_name(size_t walker)
{
	static const char *const names[] = {
		[TW_WALKER_FAST] = "fast",
		[TW_WALKER_CAPSTONE] = "capstone",
	};

	return NAME_AT(names, walker);
}

const char *text_format_name(size_t format)
{
	static const char *const names[] = { [FORMAT_TEXT] = "text", [FORMAT_JSONL] = "jsonl" };

	return NAME_AT(names, format);
}

/* clang-format off */
static const struct option code_options[] = {
	{ "sysroot", .alias = "symfs", .value = "DIR", .type = OPTION_TEXT, FIELD(open.sysroot),
	  .help = "where the recorded paths are rooted" },
	{ "elf", .value = "FILE[@ADDRESS]", .type = OPTION_CUSTOM, FIELD(code_files),
	  .take = take_elf,
	  .help = "the code of raw trace, or a stand-in for the recorded binary with the same build "
		  "ID or base name; may be repeated" },
	{ "image", .value = "FILE[@ADDRESS]", .type = OPTION_CUSTOM, FIELD(code_files),
	  .take = take_image,
	  .help = "likewise: plain bytes at an address, or Intel HEX or S-records at their own" },
	{ "build-id-cache", .value = "DIR", .type = OPTION_TEXT, FIELD(open.build_id_cache),
	  .help = "perf's cache of binaries (default ~/.debug)" },
	{ "kallsyms", .value = "FILE", .type = OPTION_TEXT, FIELD(open.kallsyms),
	  .help = "the kernel's names, without vmlinux: a copy of /proc/kallsyms, or System.map" },
	{ "walker", .value = "NAME", .type = OPTION_CHOICE, FIELD(walker), .choice = walker_name,
	  .help = "what finds the branches" },
	{ "threads", .value = "N", .type = OPTION_NUMBER, FIELD(threads), .most = MAX_THREADS,
	  .help = "how many threads decode (default 0: one a core)" },
	{ 0 },
};

static const struct option raw_options[] = {
	{ "protocol", .value = "NAME", .type = OPTION_CHOICE, FIELD(protocol),
	  .choice = raw_protocol_name, .help = "what it is" },
	{ "framing", .value = "NAME", .type = OPTION_CHOICE, FIELD(framing), .choice = framing_name,
	  .help = "how it is wrapped" },
	{ "reg", .value = "NAME=VALUE", .type = OPTION_CUSTOM, FIELD(open), .take = take_register,
	  .help = "a register of the trace unit, such as TRCCONFIGR=0x1001; the others are worked out from the trace" },
	{ 0 },
};

static const struct option filter_options[] = {
	{ "binary", .value = "REGEX", .type = OPTION_CUSTOM, FIELD(binary), .take = take_pattern,
	  .help = "only the binaries whose paths match" },
	{ "buffer", .value = "NAME", .type = OPTION_TEXT, FIELD(decode.buffer),
	  .help = "only this trace buffer" },
	{ "trace-id", .value = "N", .type = OPTION_NUMBER, FIELD(trace_id), .most = MAX_TRACE_ID,
	  .help = "only the trace unit with this ID" },
	{ "cpu", .value = "N", .type = OPTION_NUMBER, FIELD(cpu), .most = INT32_MAX,
	  .help = "only this CPU" },
	{ "tid", .value = "N", .type = OPTION_NUMBER, FIELD(tid), .most = INT32_MAX,
	  .help = "only this thread" },
	{ 0 },
};

static const struct option time_options[] = {
	{ "time", .value = "FROM,TO", .type = OPTION_CUSTOM, FIELD(window), .take = window_take,
	  .help = "only what ran between these timestamps, or times such as 12.5s, or +10ms "
		  "from the start; either may be left out; 'tracewalk info --times' shows the span" },
	{ 0 },
};

static const struct option output_options[] = {
	{ "output", .letter = 'o', .value = "FILE", .type = OPTION_TEXT, FIELD(output_path),
	  .help = "write this file, whole or not at all" },
	{ "strict", .type = OPTION_FLAG, FIELD(strict), .help = "fail if any trace was lost" },
	{ "quiet", .letter = 'q', .type = OPTION_FLAG, FIELD(quiet),
	  .help = "show no progress, and no summary of losses" },
	{ 0 },
};
/* clang-format on */

void job_list_groups(struct job *job, unsigned shared, struct option_group *groups)
{
	if (shared & CAPTURE_OPTIONS) {
		*groups++ = (struct option_group){ "Code and decoding", code_options, job };
		*groups++ = (struct option_group){ "Raw trace", raw_options, job };
		*groups++ = (struct option_group){ "Filters", filter_options, job };
	}
	if (shared & TIME_OPTIONS)
		*groups++ = (struct option_group){ "Time", time_options, job };
	if (shared & SPE_OPTIONS)
		*groups++ = (struct option_group){ "Filters of SPE records", spe_filter_options,
						   job ? &job->selection.spe : NULL };
	if (shared & CAPTURE_OPTIONS)
		*groups++ = (struct option_group){ "Output", output_options, job };
	*groups = (struct option_group){ 0 };
}

/* NULL if it is unset or empty. */
static const char *environment(const char *name)
{
	const char *value = getenv(name);

	return value && *value ? value : NULL;
}

static void prepare_open(struct job *job)
{
	struct tw_open_opts *opts = &job->open;
	const char *home = environment("HOME");

	opts->size = sizeof(*opts);
	opts->temp_dir = environment("TMPDIR");
	opts->code_files = job->code_files.list.items;
	opts->code_file_count = job->code_files.list.count;
	if (job->protocol) {
		opts->protocol = decoded_protocol(job->protocol - 1);
		opts->given |= TW_SETTING_PROTOCOL;
	}
	opts->framing = (enum tw_framing)job->framing;
	if (!opts->build_id_cache && home) {
		snprintf(job->default_cache, sizeof(job->default_cache), "%s/.debug", home);
		opts->build_id_cache = job->default_cache;
	}
}

static void prepare_decode(struct job *job)
{
	struct tw_decode_opts *opts = &job->decode;

	opts->size = sizeof(*opts);
	opts->filters |= (job->trace_id.given ? TW_FILTER_TRACE_ID : 0U) |
			 (job->cpu.given ? TW_FILTER_CPU : 0U) |
			 (job->tid.given ? TW_FILTER_TID : 0U);
	opts->trace_id = (uint32_t)job->trace_id.value;
	opts->cpu = (int32_t)job->cpu.value;
	opts->tid = (int32_t)job->tid.value;
	opts->walker = (enum tw_walker)job->walker;
	opts->threads = (uint32_t)job->threads.value;
	if (!job->quiet && isatty(STDERR_FILENO)) {
		opts->progress = progress_show;
		opts->progress_context = &job->progress;
		progress_start(&job->progress);
	}
}

bool job_prepare(struct job *job)
{
	size_t standard_inputs = 0;

	prepare_open(job);
	prepare_decode(job);
	debuginfod_allow(job->quiet);
	job->selection.decode = &job->decode;
	job->selection.binaries = job->binary.text ? &job->binary.regex : NULL;
	for (size_t i = 0; i < job->operands.count; i++) {
		input_files_add(job->operands.items[i]);
		standard_inputs += strcmp(job->operands.items[i], "-") == 0;
	}
	return standard_inputs < 2 || REFUSE("standard input (-) can be read only once");
}
