/*
 * Counts go to the code that ran, or the loss is named. Each case is a recording in a few words,
 * which is then counted directly, with threads, through branch lists and as elements.
 */
#include "record/encoder/frames.h"
#include "record/encoder/packets.h"
#include "tests/support/decoded.h"
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define AT 0x400000

/* Each begins at 0x1000. An E atom takes a lap; only "exits" can give an N. */
static const struct {
	const char *name;
	const char *source;
} programs[] = {
	{ "root/three", "1: nop; nop; b 1b" },
	{ "root/two", "1: nop; b 1b" },
	{ "root/exits", "1: nop; nop; nop; b.eq 1b; b 1b" },
	{ "root/runs-on", "nop; .rept 1023; nop; .endr" },
	{ "root/large", ".rept 0x80000; nop; .endr; 1: nop; nop; nop; nop; b 1b" },
};

struct script {
	struct perf_file file;
	struct encoder encoder;
	struct formatter formatter;
	uint64_t time; /* each record takes ten nanoseconds */
	uint64_t positions[128];
	uint64_t address; /* of the latest stretch, which is where each lap ends too */
	int32_t cpu;
	bool is_framed;
};

static struct perf_stamp next_stamp(struct script *script, int32_t pid, int32_t tid)
{
	script->time += 10;
	return (struct perf_stamp){
		.pid = pid, .tid = tid, .cpu = script->cpu, .time = script->time
	};
}

static void write_run(struct script *script, int32_t tid, uint64_t flags)
{
	struct perf_stamp stamp = next_stamp(script, tid / 10 * 10, tid);
	struct bytes *trace = script->is_framed ? &script->formatter.out : &script->encoder.out;
	uint64_t *position = &script->positions[script->cpu];

	encode_flush(&script->encoder);
	if (script->is_framed)
		formatter_flush(&script->formatter);
	perf_write_aux(script->file.writer, &stamp, *position, trace->count,
		       flags | (script->is_framed ? 0 : PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW));
	perf_write_payload(script->file.writer, &(struct perf_payload){ .cpu = script->cpu,
									.tid = -1,
									.position = *position,
									.bytes = trace->items,
									.size = trace->count });
	*position += trace->count;
	ARRAY_FREE(trace);
	script->formatter = (struct formatter){ 0 };
}

/* Thread 11 is in process 10. False if the word is of no record. */
static bool write_record(struct script *script, const char *word, int32_t tid, const char *rest)
{
	struct perf_writer *writer = script->file.writer;
	struct perf_stamp stamp = next_stamp(script, tid / 10 * 10, tid);
	unsigned long address = AT, length = 0x1000, offset = 0x1000;
	char path[64] = "";

	/* NOLINTNEXTLINE(cert-err34-c): what is left out keeps its default. */
	sscanf(rest, "%63s %lx %lx %lx", path, &address, &length, &offset);
	if (!strcmp(word, "map"))
		perf_write_map(writer, &stamp, &(struct perf_map){ path, address, length, offset });
	else if (!strcmp(word, "exec"))
		perf_write_comm(writer, &stamp, "app", true);
	else if (!strcmp(word, "start"))
		perf_write_itrace_start(writer, &stamp);
	else if (!strcmp(word, "in") || !strcmp(word, "out"))
		perf_write_record(writer, PERF_RECORD_SWITCH,
				  *word == 'o' ? PERF_RECORD_MISC_SWITCH_OUT : 0, "", 0, &stamp);
	else if (!strcmp(word, "aux") || !strcmp(word, "wrapped"))
		write_run(script, tid, *word == 'w' ? PERF_AUX_FLAG_COLLISION : 0);
	else
		return false;
	return true;
}

/* "on ID ATOMS [ADDRESS]": tracing comes on in a thread, and it runs. */
static uint64_t write_stretch(struct encoder *encoder, int32_t id, const char *rest)
{
	unsigned long address = AT;
	char atoms[32] = "";

	/* NOLINTNEXTLINE(cert-err34-c): likewise. */
	sscanf(rest, "%31s %lx", atoms, &address);
	if (!encoder->out.count) {
		encode_async(encoder);
		encode_trace_info(encoder, (struct trace_info){ 0 });
	}
	encode_header(encoder, ETM_TRACE_ON);
	encode_address_with_context(encoder, (struct code_address){ address },
				    &(struct tw_context){ .context_id = id,
							  .has_context_id = id,
							  .security = TW_NON_SECURE,
							  .aarch64 = true });
	encode_atoms(encoder, atoms);
	encode_flush(encoder);
	return address;
}

static void write_step(struct script *script, char *step)
{
	struct encoder *encoder = &script->encoder;
	char *rest = step + strspn(step, " ");
	const char *word = strsep(&rest, " ");
	int32_t number = rest ? (int32_t)strtol(rest, &rest, 0) : 0;

	if (write_record(script, word, number, rest ? rest : ""))
		return;
	if (!strcmp(word, "on")) {
		script->address = write_stretch(encoder, number, rest ? rest : "");
	} else if (!strcmp(word, "svc") || !strcmp(word, "irq")) {
		encode_exception(encoder,
				 (struct exception_info){ .type = *word == 's' ? EXCEPTION_CALL
									       : EXCEPTION_IRQ });
		encode_address(encoder, (struct code_address){ script->address });
	} else if (!strcmp(word, "ts")) {
		encode_timestamp(encoder, script->time);
	} else if (!strcmp(word, "cut")) {
		bytes_put(&encoder->out, "\x9d\x01", 2);
	} else if (!strcmp(word, "id")) {
		formatter_put(&script->formatter, number, encoder->out.items, encoder->out.count);
		ARRAY_FREE(&encoder->out);
	} else {
		REQUIRE(!strcmp(word, "cpu"), "no such word: %s", word);
		script->cpu = number;
	}
}

/* There are 72 CPUs with the old rule's trace IDs, and frames if the steps name an ID. */
static struct tw_capture *record(const char *steps)
{
	static bool built;
	struct script script = { .time = 1000, .is_framed = strstr(steps, "id ") };
	struct unit units[72];
	char *copy = strdup(steps);

	for (size_t i = 0; !built && i < ARRAY_SIZE(programs); i++)
		build_elf(programs[i].name, "aarch64-linux-gnu",
			  "-e 0 -z max-page-size=4096 -Ttext=0x1000", programs[i].source);
	built = true;
	for (size_t cpu = 0; cpu < ARRAY_SIZE(units); cpu++) {
		units[cpu] =
			usual_unit(TW_PROTOCOL_ETE, (int32_t)cpu, TRCCONFIGR_CID | TRCCONFIGR_TS);
		units[cpu].info.trace_id = (0x10 + 2 * cpu) % TRACE_ID_COUNT;
		units[cpu].system_time = true;
	}
	script.file = perf_file_start("perf.data", FULL_TRAILER);
	script.encoder.config = etm_config_of(&units[0].info);
	perf_write_units(script.file.writer, units, ARRAY_SIZE(units));
	perf_write_clock(script.file.writer, &(struct clock){ .mult = 1 });
	for (char *rest = copy; rest;)
		write_step(&script, strsep(&rest, ";"));
	free(copy);
	return perf_file_open(&script.file, TW_OPTS(tw_open_opts, .sysroot = scratch_path("root")));
}

/* As "/three=6, /two=2, ambiguous": instructions, and the reasons for any losses. */
static struct words counted(const struct tw_capture *capture, const struct tw_decode_opts *opts)
{
	const struct tw_binary_counts *binary;
	struct words words = { "" };
	const struct tw_loss *loss;
	struct tw_counts *counts;
	uint64_t reasons = 0;

	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_counts_add(counts, capture, opts));
	for (size_t i = 0; (binary = tw_counts_binary(counts, i)); i++) {
		unsigned total = 0;

		for (size_t k = 0; k < binary->range_count; k++)
			total += binary->ranges[k].count * binary->ranges[k].instructions;
		words_add(&words, "%s=%u", tw_binary_path(binary->binary), total);
	}
	for (size_t i = 0; (loss = tw_losses_get(tw_counts_losses(counts), i)); i++)
		reasons |= BIT(loss->reason);
	for (size_t i = 0; (loss = tw_losses_get(tw_capture_losses(capture), i)); i++)
		reasons |= BIT(loss->reason);
	for (; reasons; reasons &= reasons - 1)
		words_add(&words, "%s", tw_loss_name(FIELD_SHIFT(reasons)));
	tw_counts_free(counts);
	return words;
}

static struct words counted_through_lists(const struct tw_capture *capture,
					  const struct tw_decode_opts *opts)
{
	int fd = memfd_create("lists", 0);
	struct tw_branch_lists *lists;
	struct tw_capture *saved;
	struct words words;

	REQUIRE_OK(tw_branch_lists_new(&lists));
	REQUIRE_OK(tw_branch_lists_add(lists, capture, opts));
	REQUIRE_OK(tw_branch_lists_write(lists, fd));
	lseek(fd, 0, SEEK_SET);
	REQUIRE_OK(tw_capture_open_fd(
		fd, "lists", TW_OPTS(tw_open_opts, .sysroot = scratch_path("root")), &saved, NULL));
	words = counted(saved, NULL);
	tw_capture_free(saved);
	tw_branch_lists_free(lists);
	close(fd);
	return words;
}

struct row {
	const char *what;
	const char *steps;
	const char *want;
	int32_t tid; /* to filter by, unless it is 0 */
	bool lists_differ;
};

static void check_rows(const struct row *rows, size_t count)
{
	for (const struct row *row = rows; row < rows + count; row++) {
		struct tw_capture *capture = record(row->steps);
		struct tw_decode_opts *opts = TW_OPTS(tw_decode_opts, .tid = row->tid,
						      .filters = row->tid ? TW_FILTER_TID : 0);
		struct words got = counted(capture, opts);

		REQUIRE(!strcmp(got.text, row->want), "%s: %s", row->what, got.text);
		got = counted_through_lists(capture, opts);
		REQUIRE(row->lists_differ || !strcmp(got.text, row->want), "%s, through lists: %s",
			row->what, got.text);
		capture->tuning =
			(struct tuning){ .shard_size = 16, .warm_up_size = 16, .read_size = 7 };
		opts->threads = 3;
		got = counted(capture, opts);
		REQUIRE(!strcmp(got.text, row->want), "%s, in shards: %s", row->what, got.text);
		tw_capture_free(capture);
	}
}

#define THREE "exec 10; map 10 /three; start 10; "

TEST(an_address_is_used_again_inside_a_run)
{
	static const struct row rows[] = {
		{ "timestamps tell",
		  THREE "on 10 EE; ts; svc; map 10 /two; on 10 E; ts; svc; aux 10",
		  "/three=6, /two=2" },
		{ "even where they come before the code",
		  THREE "on 10; ts; on 10 EE; ts; svc; map 10 /two; ts; on 10 E; svc; aux 10",
		  "/three=6, /two=2" },
		{ "both fit: only what follows the last system call is sure",
		  THREE "on 10 EE; svc; map 10 /two; on 10 E; aux 10", "/two=2, ambiguous" },
		{ "a filter hides the system calls", THREE "on 10 EE; map 10 /two; aux 10",
		  "ambiguous" },
		{ "or some of them", THREE "on 10 E; svc; on 10 E; on 10 E; map 10 /two; aux 10",
		  "ambiguous" },
		{ "a run with no break in it goes on from another",
		  THREE "on 10 E; aux 10; map 10 /two; on 10 E; aux 10", "/three=3, /two=2" },
		{ "but the fit still tells",
		  "map 10 /exits; start 10; on 10 EN; map 10 /two; aux 10", "/exits=8" },
		{ "an interrupt maps nothing",
		  THREE "on 10 EE; svc; map 10 /two; on 10 E; irq; on 10 EE; irq; aux 10",
		  "/two=6, ambiguous" },
		{ "both fit, and the trace ends in a system call",
		  THREE "on 10 EE; svc; map 10 /two; on 10 E; svc; aux 10", "ambiguous" },
		{ "another thread can map at any time",
		  THREE "on 10 EE; map 11 /two; irq; on 10 E; aux 10", "ambiguous" },
		{ "but timestamps still tell",
		  THREE "on 10 EE; ts; irq; map 11 /two; ts; on 10 E; ts; aux 10",
		  "/three=6, /two=2" },
		{ "only the later file fits, and so all that follows is its too",
		  THREE "map 10 /exits; on 10 NE; svc; on 10 EE; svc; aux 10", "/exits=13" },
		{ "only the earlier fits, and so all before is its too",
		  "map 10 /exits; start 10; on 10 E; svc; on 10 NE; svc; map 10 /two; on 10 E; aux 10",
		  "/exits=9, /two=2" },
		{ "an exec: its loader's address shows that it has happened",
		  THREE "on 10 E 400000; svc; exec 10; map 10 /two; map 10 /exits 800000; "
			"on 10 E 800000; on 10 EE; svc; aux 10",
		  "/exits=4, /two=4, ambiguous" },
		{ "an exec: a library that it removes shows that it has not",
		  THREE "map 10 /exits 800000; on 10 E; on 10 E 800000; svc; exec 10; map 10 /two; "
			"on 10 EE; aux 10",
		  "/exits=4, /three=3, /two=4" },
		{ "a file comes back",
		  THREE "on 10 E; ts; svc; map 10 /two; on 10 E; ts; svc; "
			"map 10 /three; on 10 EE; ts; aux 10",
		  "/three=9, /two=2" },
		{ "other addresses are not in doubt",
		  THREE "map 10 /exits 800000; on 10 E 800000; svc; map 10 /two; svc; aux 10",
		  "/exits=4" },
		{ "it was mapped before the thread came to this CPU",
		  THREE "map 10 /two; cpu 1; in 10; on 10 E; svc; out 10; aux 10", "/two=2" },
	};

	check_rows(rows, ARRAY_SIZE(rows));
}

#define TWO_PROCESSES "map 10 /three; map 20 /two; map 30 /exits; "

TEST(the_switch_records_name_the_thread)
{
	static const struct row rows[] = {
		{ "no IDs, but timestamps",
		  TWO_PROCESSES "in 10; on 0 EE; ts; irq; out 10; in 20; on 0 E; ts; irq; aux 30",
		  "/three=6, /two=2" },
		{ "and so for one thread",
		  TWO_PROCESSES "in 10; on 0 EE; ts; irq; out 10; in 20; on 0 E; ts; irq; aux 30",
		  "/two=2", 20 },
		{ "nor timestamps",
		  TWO_PROCESSES "in 10; on 0 EE; irq; out 10; in 20; on 0 E; aux 20", "ambiguous" },
		{ "but the trace fits one process",
		  TWO_PROCESSES "in 10; on 0 E; irq; out 10; in 30; on 0 NE; irq; on 0 E; aux 30",
		  "/exits=9, ambiguous" },
		{ "threads of one process have the same code",
		  TWO_PROCESSES "in 10; on 0 EE; irq; out 10; in 11; on 0 E; aux 11", "/three=9" },
		{ "but cannot be told apart",
		  TWO_PROCESSES "in 10; on 0 EE; irq; out 10; in 11; on 0 E; aux 11", "ambiguous",
		  11 },
		{ "IDs from outside a namespace", TWO_PROCESSES "in 10; on 4810 EE; aux 10",
		  "/three=6" },
		{ "with no switch records", THREE "on 4810 EE; aux 10", "/three=6" },
		{ "that are another thread's inside", TWO_PROCESSES "in 10; on 20 EE; aux 10",
		  "/three=6" },
		{ "one is another's inside, and both run",
		  TWO_PROCESSES "in 10; on 20 EE; ts; irq; out 10; in 20; on 21 E; ts; aux 20",
		  "/three=6, /two=2" },
		{ "a thread from outside is none of ours",
		  TWO_PROCESSES
		  "in 10; on 4810 EE; ts; irq; out 10; in 0; on 777 E; ts; irq; aux 10",
		  "/three=6, no_mapping" },
		{ "a thread comes back, with no switch records",
		  TWO_PROCESSES
		  "start 10; on 4810 E; aux 10; start 20; on 4820 E; aux 20; on 4810 E; aux 10",
		  "/three=6, /two=2" },
		{ "each new ID is the next thread",
		  TWO_PROCESSES "in 10; on 4810 EE; irq; out 10; in 20; on 4820 E; irq; out 20; "
				"in 10; on 4810 E; aux 10",
		  "/three=9, /two=2" },
	};

	check_rows(rows, ARRAY_SIZE(rows));
}

#define LIBRARY "exec 10; map 10 /two 100000; "

TEST(text_is_moved_to_huge_pages)
{
	static const struct row rows[] = {
		{ "a program's, to anonymous memory",
		  THREE "on 10 E; svc; map 10 //anon 400000 1000 400000; on 10 EE; svc; aux 10",
		  "/three=9" },
		{ "a library's, to hugetlbfs",
		  LIBRARY
		  "map 10 /three; map 10 /dev/hugepages/x 400000 200000 0; on 10 EE; aux 10",
		  "/three=6" },
		{ "a library's, to aligned memory inside it",
		  LIBRARY "map 10 /large 400000 400000; map 10 //anon 600000 200000 0; "
			  "on 10 E 600000; aux 10",
		  "/large=5" },
		{ "before the recording began",
		  "map 10 /large 400000 200000; map 10 //anon 600000 200000 0; on 10 E 600000; aux 10",
		  "/large=5" },
		{ "a missing library with a name like it",
		  LIBRARY
		  "map 10 /three; map 10 /hugegraph/x 400000 1000 0; start 10; on 10 EE; aux 10",
		  "no_image" },
		{ "a JIT compiler's memory where a library was",
		  LIBRARY "map 10 /three; map 10 //anon 400000 1000 0; start 10; on 10 EE; aux 10",
		  "no_image" },
	};

	check_rows(rows, ARRAY_SIZE(rows));
}

TEST(a_program_that_is_given_stands_in_for_text_that_no_file_is_near)
{
	static const char steps[] = "map 10 /dev/hugepages/x 0 200000 0; on 10 EE 1000; aux 10";
	struct tw_capture *capture = record(steps);
	const struct tw_code_file files[] = { { .path = scratch_path("root/three") } };

	assert_string_equal(counted(capture, NULL).text, "no_image");
	tw_capture_free(capture);
	REQUIRE_OK(tw_capture_open(scratch_path("perf.data"),
				   TW_OPTS(tw_open_opts, .code_files = files, .code_file_count = 1),
				   &capture, NULL));
	assert_string_equal(strrchr(counted(capture, NULL).text, '/'), "/three=6");
	tw_capture_free(capture);
}

TEST(other_ways_to_credit_the_wrong_code)
{
	static const struct row rows[] = {
		{ "a range runs into the next file",
		  "map 10 /runs-on 3ff000; map 10 /two; on 10 EE 3ffff8; aux 10",
		  "/runs-on=2, /two=4", .lists_differ = true },
		{ "one contradiction costs what follows it", THREE "on 10 ENEE; on 10 E; aux 10",
		  "/three=9, impossible_atom", .lists_differ = true },
		{ "many show another build", THREE "on 10 EN; on 10 EN; on 10 EEN; aux 10",
		  "impossible_atom, wrong_image" },
		{ "TRBE cuts the end of a run", THREE "on 10 EE; cut; wrapped 10",
		  "/three=6, buffer_full" },
		{ "CPU 70 has the trace ID of CPU 6", "cpu 70; " THREE "on 10 E; id 0x1c; aux 10",
		  "/three=3" },
		{ "CPU 50 has a reserved one", "cpu 50; " THREE "on 10 E; id 0x74; aux 10",
		  "/three=3" },
		{ "CPU 56 has none", "cpu 56; " THREE "on 10 E; id 0; aux 10", "missing_trace" },
		{ "both ran, and a third CPU's buffer has that ID",
		  "cpu 6; start 10; cpu 70; start 10; cpu 0; " THREE "on 10 E; id 0x1c; aux 10",
		  "ambiguous" },
		{ "no CPU has the ID", THREE "on 10 E; id 0x11; aux 10", "ambiguous" },
	};

	check_rows(rows, ARRAY_SIZE(rows));
}

TEST(trace_before_a_runs_first_timestamp_has_its_time)
{
	/* The timestamps are 1050 and 1100. */
	static const struct {
		uint64_t from, to;
		const char *want;
	} rows[] = { { 0, 1051, "/three=6" }, { 1051, 1101, "/three=15" }, { 0, 1050, "" } };
	struct tw_capture *capture =
		record(THREE "on 10 E; ts; on 10 E; aux 10; on 10 EE; ts; on 10 EEE; aux 10");

	FOR_ROWS(row, rows) {
		struct tw_decode_opts *opts = TW_OPTS(tw_decode_opts, .filters = TW_FILTER_TIME,
						      .time_from = row->from, .time_to = row->to);

		assert_string_equal(counted(capture, opts).text, row->want);
		assert_string_equal(counted_through_lists(capture, opts).text, row->want);
	}
	tw_capture_free(capture);
}

TEST(a_history_marks_where_the_order_of_cpus_is_not_known)
{
	static const struct row rows[] = {
		{ "nothing tells", THREE "on 10 E; aux 10; cpu 1; on 10 E; aux 10", "1?" },
		{ "timestamps", THREE "on 10 E; ts; aux 10; cpu 1; on 10 E; ts; aux 10", "1" },
		{ "switch records",
		  THREE "in 10; on 10 E; out 10; aux 10; cpu 1; in 10; on 10 E; out 10; aux 10",
		  "1" },
		{ "CPU 70 is not CPU 6",
		  THREE "on 10 E; id 0x10; aux 10; cpu 70; on 10 E; id 0x1c; aux 10", "70?" },
	};

	FOR_ROWS(row, rows) {
		struct tw_capture *capture = record(row->steps);
		struct tw_history *history;
		const struct tw_item *item;
		struct words got = { "" };

		REQUIRE_OK(tw_history_new(capture, NULL, &history));
		while (tw_history_next(history, &item) == TW_OK)
			if (item->kind == TW_ITEM_EVENT && item->event == TW_EVENT_CPU_CHANGE)
				words_add(&got, "%d%s", item->unit->cpu,
					  item->order_unknown ? "?" : "");
		REQUIRE(!strcmp(got.text, row->want), "%s: %s", row->what, got.text);
		tw_history_free(history);
		tw_capture_free(capture);
	}
}

RUN_TESTS(cmocka_unit_test(an_address_is_used_again_inside_a_run),
	  cmocka_unit_test(the_switch_records_name_the_thread),
	  cmocka_unit_test(text_is_moved_to_huge_pages),
	  cmocka_unit_test(a_program_that_is_given_stands_in_for_text_that_no_file_is_near),
	  cmocka_unit_test(other_ways_to_credit_the_wrong_code),
	  cmocka_unit_test(trace_before_a_runs_first_timestamp_has_its_time),
	  cmocka_unit_test(a_history_marks_where_the_order_of_cpus_is_not_known))
