/* Reads a file of cases, builds each as a capture, and checks what it decodes to. */
#include "tests/support/script.h"

#include "analysis/names.h"
#include "decoder/core/capture.h"
#include "record/encoder/frames.h"
#include "tests/support/assemble.h"
#include "tests/support/decoded.h"
#include "tests/support/feeding.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>

#define MAX_UNITS    4
#define MISSING_SIZE 0x1000

struct line {
	char *place;
	char *keyword; /* owns rest too */
	char *rest;
	struct bytes code; /* assembled */
};

struct script {
	struct line *items;
	size_t count;
	size_t capacity;
	size_t preamble; /* the lines before the first case, which every case begins with */
};

struct expectation {
	bool stated;
	struct lines lines;
};

struct script_unit {
	struct tw_unit info;
	int32_t tid;
	bool added; /* to the capture. Until then, another unit line replaces it */
	struct encoder encoder;
	struct aarch32_encoder aarch32; /* in its place, for ETMv3, PTM and the MTB */
	struct expectation elements;
};

/* A case, as far as it has been built. */
struct build {
	struct tw_capture *capture;
	size_t piece;
	struct script_unit units[MAX_UNITS];
	struct script_unit *unit;
	enum tw_framing framing;
	struct formatter formatter;
	unsigned shown;
	struct expectation counts;
	struct expectation losses;
};

static const struct code_kind {
	const char *keyword;
	enum assembly_target target;
	const char *prologue;
} code_kinds[] = {
	{ "a64", ASSEMBLE_A64, "" },
	{ "a32", ASSEMBLE_AARCH32, ".arm" },
	{ "t32", ASSEMBLE_AARCH32, ".thumb" },
	{ "m", ASSEMBLE_M_PROFILE, "" },
};

static const struct code_kind *code_kind_of(const struct line *line)
{
	FOR_ROWS(kind, code_kinds)
		if (!strcmp(line->keyword, kind->keyword))
			return kind;
	return NULL;
}

static bool begins_case(const struct line *line)
{
	return !strcmp(line->keyword, "==");
}

static void write_section(FILE *file, const struct line *line, size_t index)
{
	const char *source = strchr(line->rest, ':');

	REQUIRE(source, "%s: a colon must come before the code", line->place);
	fprintf(file, ".section .%zu,\"ax\"\n%s\n.Lstart%zu:\n", index,
		code_kind_of(line)->prologue, index);
	while (*++source)
		if (*source == '@')
			fprintf(file, ".Lstart%zu - %#llx + 0x", index,
				strtoull(line->rest, NULL, 16));
		else
			fputc(*source, file);
	fputc('\n', file);
}

/* One run of the assembler does a whole file, with a section for each line. */
static void assemble_lines(struct script *script, enum assembly_target target)
{
	const char *object = NULL;
	char *source, name[32];
	size_t size;
	FILE *file = open_memstream(&source, &size);

	REQUIRE(file, "out of memory");
	ARRAY_FOR(line, script)
		if (code_kind_of(line) && code_kind_of(line)->target == target)
			write_section(file, line, line - script->items);
	REQUIRE_OK(fclose(file));
	if (size)
		object = assemble_object(target, source);
	ARRAY_FOR(line, script) {
		if (code_kind_of(line) && code_kind_of(line)->target == target) {
			snprintf(name, sizeof(name), ".%td", line - script->items);
			line->code = elf_section_bytes(object, name);
			*strchrnul(line->rest, ':') = '\0';
		}
	}
	free(source);
}

static struct script read_script(const char *path)
{
	struct script script = { 0 };
	FILE *file = fopen(path, "r");
	char *text = NULL;
	size_t size = 0;

	REQUIRE(file, "cannot read %s", path);
	for (int number = 1; getline(&text, &size, file) >= 0; number++) {
		struct line line = { 0 };

		text[strcspn(text, "\r\n")] = '\0';
		if (!*text || *text == '#')
			continue;
		line.keyword = strdup(text);
		REQUIRE(line.keyword && asprintf(&line.place, "%s:%d", basename(path), number) >= 0,
			"out of memory");
		line.rest = strchrnul(line.keyword, ' ');
		if (*line.rest)
			*line.rest++ = '\0';
		REQUIRE(ARRAY_PUSH(&script, line), "out of memory");
	}
	free(text);
	fclose(file);
	while (script.preamble < script.count && !begins_case(&script.items[script.preamble]))
		script.preamble++;
	REQUIRE(script.preamble < script.count, "%s has no cases", path);
	for (enum assembly_target target = ASSEMBLE_A64; target <= ASSEMBLE_M_PROFILE; target++)
		assemble_lines(&script, target);
	return script;
}

static void take_etm4_options(struct tw_unit *unit, struct script_words *words)
{
	static const struct {
		const char *flag;
		struct tw_registers bits;
	} flags[] = {
		{ "broadcast", { .trcconfigr = TRCCONFIGR_BB } },
		{ "cycles", { .trcconfigr = TRCCONFIGR_CCI } },
		{ "context-ids", { .trcconfigr = TRCCONFIGR_CID } },
		{ "vmids", { .trcconfigr = TRCCONFIGR_VMID | TRCCONFIGR_VMIDOPT } },
		{ "return-stack", { .trcconfigr = TRCCONFIGR_RS } },
		{ "q", { .trcconfigr = TRCCONFIGR_QE, .trcidr0 = TRCIDR0_QSUPP } },
		{ "markers", { .trcidr0 = TRCIDR0_TSMARK } },
		{ "commit-mode-1", { .trcidr0 = TRCIDR0_COMMOPT } },
		{ "start-is-not-p0", { .trcidr0 = TRCIDR0_COMMTRANS } },
		{ "waits", { .trcidr2 = TRCIDR2_WFXMODE } },
	};
	bool ete = unit->protocol == TW_PROTOCOL_ETE;
	uint64_t version = take_number(words, "version");
	struct tw_registers *registers = &unit->registers;

	registers->trcconfigr |= take_number(words, "trcconfigr");
	registers->trcidr8 = take_number(words, "maxspec");
	if (version && ete)
		registers->trcdevarch |= FIELD_PREP(TRCDEVARCH_REVISION, version);
	else if (version)
		registers->trcidr1 = (registers->trcidr1 & ~TRCIDR1_TRCARCHMIN) |
				     FIELD_PREP(TRCIDR1_TRCARCHMIN, version);
	FOR_ROWS(flag, flags) {
		if (take_flag(words, flag->flag)) {
			registers->trcconfigr |= flag->bits.trcconfigr;
			registers->trcidr0 |= flag->bits.trcidr0;
			registers->trcidr2 |= flag->bits.trcidr2;
		}
	}
}

static void do_unit(struct build *build, struct script_words *words)
{
	const char *name = take_word(words);
	enum tw_protocol protocol = 0;

	while (protocol_name(protocol) && strcmp(protocol_name(protocol), name) != 0)
		protocol++;
	REQUIRE(protocol_name(protocol), "%s: \"%s\" is no protocol", words->place, name);
	while (build->unit->added)
		REQUIRE(++build->unit < build->units + MAX_UNITS, "%s: too many units",
			words->place);
	build->unit->info = plain_unit(protocol, build->unit - build->units);
	build->unit->info.m_profile = take_flag(words, "m-profile");
	build->unit->tid = take_number(words, "tid");
	if (etm_is_protocol(protocol))
		take_etm4_options(&build->unit->info, words);
	else
		script_take_aarch32_options(&build->unit->info, words);
}

static void do_cpu(struct build *build, struct script_words *words)
{
	uint64_t cpu = take_digits(words, 10);

	REQUIRE(cpu < MAX_UNITS && build->units[cpu].added, "%s: no such CPU", words->place);
	build->unit = &build->units[cpu];
}

static void do_thread(struct build *build, struct script_words *words)
{
	REQUIRE_OK(tw_capture_add_thread(build->capture, take_number(words, "pid"),
					 take_number(words, "tid")));
}

/* The public API has no memory spaces. */
static void map_in_space(struct build *build, const struct tw_mapping_opts *opts, const char *space)
{
	static const char *const names[] = { "secure-el1", "secure-el2", "el1", "el2",
					     "realm-el1",  "realm-el2",	 "el3", "root" };
	struct mapping mapping = {
		.start = opts->address,
		.last = opts->address + opts->length - 1,
		.origin = opts->address,
		.binary = binary_from_memory(opts->path, opts->code, opts->length, opts->address),
		.anchor = ANCHOR_ADDRESS,
	};

	FOR_ROWS(name, names)
		if (!strcmp(space, *name))
			mapping.memory_spaces = BIT(name - names);
	REQUIRE(mapping.binary && mapping.memory_spaces, "cannot map code in \"%s\"", space);
	REQUIRE_OK(spaces_map(build->capture->spaces, PID_SHARED, 0, &mapping));
	binary_release(mapping.binary);
}

static void map_code(struct build *build, struct script_words *words, const struct bytes *code)
{
	const char *name = take_option(words, "name"), *space = take_option(words, "space");
	struct tw_mapping_opts *opts =
		TW_OPTS(tw_mapping_opts, .path = name ? name : "code", .code = code->items,
			.length = code->count, .pid = take_number(words, "pid"));

	opts->offset = opts->address = take_digits(words, 16);
	if (space)
		map_in_space(build, opts, space);
	else
		REQUIRE_OK(tw_capture_add_mapping(build->capture, opts));
}

static void do_missing(struct build *build, struct script_words *words)
{
	map_code(build, words, &(struct bytes){ .count = MISSING_SIZE });
}

static void do_again(struct build *build, struct script_words *words)
{
	const int32_t pid = take_number(words, "pid"), first_pid = take_number(words, "of");
	const uint64_t first_address = take_digits(words, 16);

	map_again(build->capture, first_pid, first_address, pid, take_digits(words, 16));
}

static void do_frames(struct build *build, struct script_words *words)
{
	build->framing = take_flag(words, "memory")    ? TW_FRAMING_MEMORY
			 : take_flag(words, "tpiu")    ? TW_FRAMING_TPIU
			 : take_flag(words, "dstream") ? TW_FRAMING_DSTREAM
						       : TW_FRAMING_NONE;
	build->formatter.fsync_period = take_number(words, "fsync");
	build->formatter.hsync_period = take_number(words, "hsync");
}

static void do_port(struct build *build, struct script_words *words)
{
	formatter_flush(&build->formatter);
	take_bytes(words, &build->formatter.out);
}

static void do_show(struct build *build, struct script_words *words)
{
	build->shown |=
		take_flag(words, "sync") * SHOW_SYNC | take_flag(words, "on") * SHOW_TRACE_ON |
		take_flag(words, "context") * SHOW_CONTEXT | take_flag(words, "tid") * SHOW_TID |
		take_flag(words, "binary") * SHOW_BINARY;
}

static void send_packets(struct build *build)
{
	struct script_unit *unit = build->unit;
	struct bytes *out =
		etm_is_protocol(unit->info.protocol) ? &unit->encoder.out : &unit->aarch32.out;

	encode_flush(&unit->encoder);
	if (build->framing == TW_FRAMING_NONE)
		feed_in_pieces(build->capture, unit->info.cpu, out, build->piece);
	else
		formatter_put(&build->formatter, unit->info.trace_id, out->items, out->count);
	out->count = 0;
}

static void do_trace_item(struct build *build, struct script_words *words)
{
	char *end = "";
	unsigned long times = words->count ? strtoul(words->items[0], &end, 10) : 0;

	if (*end == '*')
		take_word(words);
	else
		times = 1;
	while (times--) {
		struct script_words again = *words;

		if (take_flag(&again, "run")) {
			send_packets(build);
			REQUIRE_OK(tw_capture_end_run(build->capture, build->unit->info.cpu));
		} else if (etm_is_protocol(build->unit->info.protocol)) {
			script_encode(&build->unit->encoder, &again);
		} else {
			script_encode_aarch32(&build->unit->aarch32, &again);
		}
		words_end(&again);
	}
}

static void do_trace(struct build *build, char *text, const char *place)
{
	struct script_unit *unit = build->unit;

	if (!unit->added) {
		add_unit(build->capture, &unit->info, unit->tid);
		unit->encoder.config = etm_config_of(&unit->info);
		unit->aarch32 = aarch32_encoder_of(&unit->info);
		unit->added = true;
	}
	while (text) {
		struct script_words words = words_of(strsep(&text, ";"), place);

		do_trace_item(build, &words);
	}
	send_packets(build);
}

static void expect(struct expectation *expectation, char *text)
{
	expectation->stated = true;
	while (text && *(text += strspn(text, " ")))
		lines_add(&expectation->lines, "%s", strsep(&text, ";"));
}

static void do_setting(struct build *build, const struct line *line, char *text)
{
	static const struct {
		const char *keyword;
		void (*run)(struct build *build, struct script_words *words);
	} settings[] = {
		{ "unit", do_unit },	   { "cpu", do_cpu },	    { "thread", do_thread },
		{ "missing", do_missing }, { "frames", do_frames }, { "port", do_port },
		{ "show", do_show },	   { "again", do_again },
	};
	struct script_words words = words_of(text, line->place);
	bool known = line->code.count;

	if (known)
		map_code(build, &words, &line->code);
	FOR_ROWS(setting, settings) {
		if (!strcmp(line->keyword, setting->keyword)) {
			setting->run(build, &words);
			known = true;
		}
	}
	REQUIRE(known, "%s: \"%s\" is not understood", line->place, line->keyword);
	words_end(&words);
}

static void do_line(struct build *build, const struct line *line)
{
	char *text = strdup(line->rest);

	REQUIRE(text, "out of memory");
	if (!strcmp(line->keyword, "trace"))
		do_trace(build, text, line->place);
	else if (!strcmp(line->keyword, "expect"))
		expect(&build->unit->elements, text);
	else if (!strcmp(line->keyword, "counts"))
		expect(&build->counts, text);
	else if (!strcmp(line->keyword, "losses"))
		expect(&build->losses, text);
	else
		do_setting(build, line, text);
	free(text);
}

static void build_case(struct build *build, const struct script *script, size_t title, size_t piece)
{
	*build = (struct build){ .piece = piece, .unit = build->units, .framing = TW_FRAMING_NONE };
	build->unit->info = plain_unit(TW_PROTOCOL_ETM4, 0);
	REQUIRE_OK(tw_capture_new(&build->capture));
	for (size_t i = 0; i < script->preamble; i++)
		do_line(build, &script->items[i]);
	for (size_t i = title + 1; i < script->count && !begins_case(&script->items[i]); i++)
		do_line(build, &script->items[i]);
	if (build->framing != TW_FRAMING_NONE) {
		formatter_flush(&build->formatter);
		add_frames(build->capture, build->framing, &build->formatter.out);
	}
}

static void free_build(struct build *build)
{
	FOR_ROWS(unit, build->units) {
		ARRAY_FREE(&unit->encoder.out);
		ARRAY_FREE(&unit->aarch32.out);
		lines_free(&unit->elements.lines);
	}
	ARRAY_FREE(&build->formatter.out);
	lines_free(&build->counts.lines);
	lines_free(&build->losses.lines);
	tw_capture_free(build->capture);
}

/* Frees what was got. */
static bool meets(const char *what, struct lines *got, struct expectation *expectation)
{
	if (expectation->stated)
		return lines_match(what, got, &expectation->lines);
	lines_free(got);
	return true;
}

static bool meets_expectations(struct build *build)
{
	struct lines losses = { 0 }, counts = describe_counts(build->capture, NULL, 0, NULL);
	struct element_list elements = decode_elements(build->capture, NULL, 0, &losses);
	bool good = true, stated = build->counts.stated || build->losses.stated;

	FOR_ROWS(unit, build->units) {
		struct lines got = { 0 };

		ARRAY_FOR(element, &elements)
			if (element->unit && element->unit->cpu == unit - build->units)
				describe_element(&got, element, build->shown);
		good &= meets("the elements", &got, &unit->elements);
		stated |= unit->elements.stated;
	}
	ARRAY_FREE(&elements);
	describe_losses(&losses, tw_capture_losses(build->capture), 0);
	lines_sort(&build->counts.lines);
	lines_sort(&build->losses.lines);
	good &= meets("the counts", &counts, &build->counts);
	good &= meets("the losses", &losses, &build->losses);
	if (!stated)
		fputs("nothing is expected:\n", stderr);
	return good && stated;
}

static bool run_case(const struct script *script, size_t title, struct sink_checks *made)
{
	const struct tw_decode_opts *capstone =
		TW_OPTS(tw_decode_opts, .walker = TW_WALKER_CAPSTONE);
	struct lines in_one_piece, byte_by_byte;
	struct build whole, bytewise;
	bool good;

	build_case(&whole, script, title, IN_ONE_PIECE);
	build_case(&bytewise, script, title, 1);
	bytewise.capture->tuning = (struct tuning){
		.read_size = 1, .shard_size = 16, .warm_up_size = 16, .portable = true
	};
	good = meets_expectations(&whole);
	good &= sinks_agree(whole.capture, made);
	good &= counts_match_elements(bytewise.capture, capstone);
	in_one_piece = describe_capture(whole.capture, NULL);
	byte_by_byte = describe_capture(bytewise.capture, capstone);
	good &= lines_match("byte by byte, the elements", &byte_by_byte, &in_one_piece);
	free_build(&whole);
	free_build(&bytewise);
	return good;
}

unsigned script_run_file(const char *path, struct sink_checks *made)
{
	struct script script = read_script(path);
	unsigned failures = 0;

	ARRAY_FOR(line, &script) {
		if (begins_case(line) && !run_case(&script, line - script.items, made)) {
			fprintf(stderr, "%s: FAILED: %s\n\n", line->place, line->rest);
			failures++;
		}
	}
	ARRAY_FOR(line, &script) {
		free(line->place);
		free(line->keyword);
		ARRAY_FREE(&line->code);
	}
	ARRAY_FREE(&script);
	return failures;
}
