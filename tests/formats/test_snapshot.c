/* Snapshot folders: each case is one good snapshot with a few edits, and what must come of it. */
#include "decoder/core/capture.h"
#include "tests/support/test.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

struct file {
	const char *name;
	const char *text;
};

static const struct file good[] = {
	{ "snapshot.ini", "[snapshot]\nversion=1.0\n[device_list]\nd0=cpu0.ini\nd1=cpu1.ini\n"
			  "d2=sub/etm0.ini\nd3=ete1.ini\n[trace]\nmetadata=trace.ini\n" },
	{ "trace.ini", "[trace_buffers]\nbuffers=b1,b0,\n"
		       "[b0]\nname=ETB\nfile=etb.bin\nformat=coresight\n"
		       "[b1]\nname=TRBE\nfile=trbe.bin\nformat=source_data\n"
		       "[source_buffers]\nETM_0=ETB\nETE_1=TRBE\n"
		       "[core_trace_sources]\ncpu_0=ETM_0\ncpu_1=ETE_1\n" },
	{ "cpu0.ini", "[device]\nname=cpu_0\nclass=core\ntype=Cortex-A53\n[regs]\nPC(size:64)=0\n"
		      "[dump]\nfile=a.bin\naddress=0x1000\n" },
	{ "cpu1.ini", "[device]\nname=cpu_1\nclass=core\ntype=Neoverse-V9\n"
		      "[dump.text]\nfile=sub/b.bin\naddress=0x2000\nlength=4\n" },
	{ "sub/etm0.ini",
	  "[device]\nname=ETM_0\nclass=trace_source\ntype=ETM4.2\nlocation=address:0x80\n"
	  "[regs]\nTRCCONFIGR(0x004)=0xC1\nTRCTRACEIDR(id:0x10,size:64)=0x10\n"
	  "TRCIDR0=0\nTRCIDR10=7\nTRCIDR1=0x4100F403\nTRCIDR2=0x488\n" },
	{ "ete1.ini", "[device]\nname=ETE_1\nclass=trace_source\ntype=ETE\n"
		      "[regs]\nTRCCONFIGR=1\nTRCTRACEIDR=2\nTRCIDR0=0\nTRCIDR2=0x1088\n" },
	{ "etb.bin", "0123456789abcdef" },
	{ "trbe.bin", "trace" },
	{ "a.bin", "AAAAaaaa" },
	{ "sub/b.bin", "BBBBbbbb" },
};

#define ETM_UNIT "ETM_0 etm4 cpu0 id16 c1/4100f403/488;"
#define ETE_UNIT "ETE_1 ete cpu1 id2 1/0/1088;"
#define UNITS	 ETM_UNIT ETE_UNIT
#define RUNS	 "ETB frames 0+16;TRBE bare 0+5;"
#define MAPS	 "a.bin 1000-1007 ff;sub/b.bin 2000-2003 ff;"

#define TEN	 "0123456789"
#define HUNDRED	 TEN TEN TEN TEN TEN TEN TEN TEN TEN TEN
#define DOTS_20	 "././././././././././"
#define DOTS_100 DOTS_20 DOTS_20 DOTS_20 DOTS_20 DOTS_20

struct edit {
	const char *from; /* everywhere in the .ini files */
	const char *to;
};

enum {
	MAX_EDITS = 3
};

static char *edited(char *text, const struct edit *edit)
{
	struct bytes out = { 0 };
	const char *rest = text;

	for (const char *at; (at = strstr(rest, edit->from)); rest = at + strlen(edit->from)) {
		bytes_put(&out, rest, at - rest);
		bytes_put(&out, edit->to, strlen(edit->to));
	}
	bytes_put(&out, rest, strlen(rest) + 1);
	REQUIRE(!out.failed, "out of memory");
	free(text);
	return (char *)out.items;
}

static const char *write_snapshot(const struct edit edits[MAX_EDITS])
{
	bool used[MAX_EDITS] = { false };

	FOR_ROWS(file, good) {
		char *text = strdup(file->text);
		char name[64];

		REQUIRE(text, "out of memory");
		for (size_t i = 0; i < MAX_EDITS && edits[i].from && strstr(file->name, ".ini");
		     i++) {
			used[i] |= strstr(text, edits[i].from) != NULL;
			text = edited(text, &edits[i]);
		}
		snprintf(name, sizeof(name), "s/%s", file->name);
		scratch_file(name, text, strlen(text));
		free(text);
	}
	for (size_t i = 0; i < MAX_EDITS && edits[i].from; i++)
		REQUIRE(used[i], "no file holds %s", edits[i].from);
	return scratch_path("s");
}

static struct tw_capture *open_capture(const char *path)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(tw_capture_open(path, NULL, &capture, &error) == TW_OK, "%s", error.message);
	return capture;
}

/* Its units, runs and mappings. The caller frees it. */
static char *describe(const struct tw_capture *capture)
{
	static const char *const protocols[] = { "etm4", "ete", "spe", "other" };
	static const char *const framings[] = { "auto", "bare", "frames", "tpiu", "dstream" };
	const struct mapping *mapping;
	const struct tw_unit *unit;
	const struct tw_run *run;
	char *text;
	size_t size;
	int32_t pid;
	FILE *out = open_memstream(&text, &size);

	REQUIRE(out, "out of memory");
	for (size_t i = 0; (unit = tw_capture_unit(capture, i)); i++)
		fprintf(out, "%s %s cpu%d%s id%d %x/%x/%x;", unit->name, protocols[unit->protocol],
			unit->cpu, unit->m_profile ? "M" : "", unit->trace_id,
			unit->registers.trcconfigr, unit->registers.trcidr1,
			unit->registers.trcidr2);
	for (size_t i = 0; (run = tw_capture_run(capture, i)); i++)
		fprintf(out, "%s %s %" PRIu64 "+%" PRIu64 ";", run->buffer, framings[run->framing],
			run->offset, run->size);
	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		fprintf(out, "%s%s %" PRIx64 "-%" PRIx64 " %x;", pid == PID_SHARED ? "" : "own ",
			tw_binary_path(mapping->binary), mapping->start, mapping->last,
			mapping->memory_spaces);
	fclose(out);
	return text;
}

/* loss is a part of the first loss's detail; NULL if there must be none. */
static void expect(const char *name, const char *path, const char *want, const char *loss)
{
	struct tw_capture *capture = open_capture(path);
	const struct tw_loss *first = tw_losses_get(tw_capture_losses(capture), 0);
	char *got = describe(capture);

	REQUIRE(!strcmp(got, want), "%s:\n got %s\nwant %s", name, got, want);
	REQUIRE(loss ? first && strstr(first->detail, loss) : !first, "%s: the loss is: %s", name,
		first ? first->detail : "none");
	free(got);
	tw_capture_free(capture);
}

TEST(reads_files_as_people_save_them)
{
	static const struct {
		const char *name;
		struct edit edits[MAX_EDITS];
	} rows[] = {
		{ "clean" },
		{ "CRLF", { { "\n", "\r\n" } } },
		{ "CR", { { "\n", "\r" } } },
		{ "BOM", { { "[device]", "\xef\xbb\xbf[device]" } } },
		{ "indents and blank lines", { { "\n", " \n\n \t" } } },
		{ "spaces", { { "=", " = " }, { "[", "[ " }, { "]", " ]" } } },
		{ "comments", { { "\n", "#a=b\n; [dump]\n" }, { "=0x488", "=0x488;x" } } },
		{ "long comments", { { "\n", " ;" HUNDRED HUNDRED HUNDRED "\n" } } },
		{ "long section", { { "dump.text", "dump." HUNDRED HUNDRED HUNDRED } } },
		{ "long value", { { "=etb.bin", "=" DOTS_100 DOTS_100 DOTS_100 "etb.bin" } } },
		{ "quotes", { { "=a.bin", "=\"a.bin\"" }, { "=0x488", "='0x488'" } } },
		{ "backslashes", { { "sub/", "sub\\" } } },
		{ "case of keys",
		  { { "file=", "FILE=" }, { "TRCIDR", "trcidr" }, { "[d", "[D" } } },
		{ "case of values",
		  { { "=core", "=Core" },
		    { "=ETM4", "=etm4" },
		    { "source_data", "SOURCE_DATA" } } },
		{ "case of names", { { "ETM_0=ETB", "etm_0=etb" }, { "=b1,b0", "=B1, B0" } } },
		{ "decimal and octal", { { "0x1000", "4096" }, { "0x2000", "020000" } } },
		{ "colon in a name", { { "cpu_0", "cluster:0" } } },
		{ "name outside ASCII", { { "cpu_1", "c\xc5\x93ur \xc3\xa0" } } },
		{ "location", { { "cpu_0=ETM_0", "cpu_0=@address:0x80" } } },
		{ "location with commas",
		  { { "=address:0x80", "=dap:2, ap:1,address:0x80" },
		    { "=ETM_0\ncpu_1", "=@dap:2,ap:1, address:0x80\ncpu_1" },
		    { "ETM_0=ETB", "@dap:2,ap:1,address:0x80(stream:0)=ETB" } } },
		{ "locations in a list",
		  { { "=address:0x80", "=ap:1,address:0x80" },
		    { "cpu_0=ETM_0", "cpu_0=@ap:1,address:0x90,@ap:1,address:0x80,STM_0" } } },
		{ "location of a core",
		  { { "name=cpu_0", "name=cpu_0\nlocation=ap:1,address:0x70" },
		    { "cpu_0=ETM_0", "@ap:1,address:0x70=ETM_0" } } },
		{ "colon for =", { { "type=", "type: " } } },
		{ "stream 0", { { "ETM_0=ETB", "ETM_0(stream:0)=ETB" } } },
		{ "unknown things", { { "[trace]", "[clusters]\na=b\n[trace]\nnew=1" } } },
		{ "a dump of two cores",
		  { { "length=4", "length=4\n[dump]\nfile=a.bin\naddress=4096" } } },
	};

	FOR_ROWS(row, rows)
		expect(row->name, write_snapshot(row->edits), UNITS RUNS MAPS, NULL);
	expect("by its index", scratch_path("s/snapshot.ini"), UNITS RUNS MAPS, NULL);
}

TEST(reads_every_part_and_survives_a_bad_one)
{
	static const struct {
		const char *name;
		struct edit edits[MAX_EDITS];
		const char *want;
		const char *loss;
	} rows[] = {
		{ "M profile",
		  { { "Cortex-A53", "Cortex-M85" }, { "Neoverse-V9", "ARMv8.1-M" } },
		  "ETM_0 etm4 cpu0M id16 c1/4100f403/488;ETE_1 ete cpu1M id2 1/0/1088;" RUNS MAPS },
		{ "DSTREAM",
		  { { "=coresight", "=dstream_coresight" } },
		  UNITS "ETB dstream 0+16;TRBE bare 0+5;" MAPS },
		{ "file list",
		  { { "=trbe.bin", "=trbe.bin, a.bin" } },
		  UNITS "ETB frames 0+16;TRBE bare 0+13;" MAPS },
		{ "hole in a file list",
		  { { "=trbe.bin", "=trbe.bin,gone,a.bin" } },
		  UNITS RUNS "TRBE bare 5+8;" MAPS,
		  "gone: No such file" },
		{ "replicated, and the larger buffer is shared",
		  { { "ETE_1=TRBE", "ETE_1=TRBE,ETB" } },
		  UNITS "ETB frames 0+16;" MAPS },
		{ "replicated, in two lines",
		  { { "ETE_1=TRBE", "ETE_1=TRBE\nETE_1=ETB" } },
		  UNITS "ETB frames 0+16;" MAPS },
		{ "replicated, and the smaller buffer is shared",
		  { { "ETE_1=TRBE", "ETE_1=TRBE,ETB" }, { "=trbe.bin", "=trbe.bin,etb.bin" } },
		  UNITS "ETB frames 0+16;TRBE bare 0+21;" MAPS },
		{ "replicated, and one copy is missing",
		  { { "ETM_0=ETB\nETE_1=TRBE", "ETE_1=ETB,TRBE" }, { "etb.bin", "gone" } },
		  ETE_UNIT "TRBE bare 0+5;sub/b.bin 2000-2003 ff;" },
		{ "a core's source is misspelled",
		  { { "cpu_1=ETE_1", "cpu_1=@ap:1,address:0x90" } },
		  ETM_UNIT "ETE_1 ete cpu-1 id2 1/0/1088;" RUNS MAPS,
		  "named @ap:1,address:0x90, and ETE_1 has no core" },
		{ "the Thumb bit, which an AArch64 core has not",
		  { { "Cortex-A53", "Cortex-R52" },
		    { "0x1000", "0x1001" },
		    { "0x2000", "0x2001" } },
		  UNITS RUNS "a.bin 1000-1007 ff;sub/b.bin 2001-2004 ff;" },
		{ "a dump that goes on at an odd byte",
		  { { "Cortex-A53", "Cortex-R52" },
		    { "=0x1000", "=0x1000\nlength=3\n[dump]\nfile=trbe.bin\naddress=0x1003" } },
		  UNITS RUNS "a.bin 1000-1002 ff;trbe.bin 1003-1007 ff;sub/b.bin 2000-2003 ff;" },
		{ "no [source_buffers]",
		  { { "[source_buffers]", "[x]" }, { "b1,b0", "b0" } },
		  UNITS "ETB frames 0+16;" MAPS },
		{ "data stream",
		  { { "ETM_0=ETB", "ETM_0=ETB\nETM_0(stream:1)=ETB" } },
		  ETM_UNIT "ETM_0 other cpu0 id17 c1/4100f403/488;" ETE_UNIT RUNS MAPS,
		  "data stream" },
		{ "other protocol",
		  { { "=ETM4.2", "=ELA600" } },
		  "ETM_0 other cpu0 id0 0/0/0;" ETE_UNIT RUNS "sub/b.bin 2000-2003 ff;",
		  "ELA600" },
		{ "no core",
		  { { "cpu_1=ETE_1", "" } },
		  ETM_UNIT "ETE_1 ete cpu-1 id2 1/0/1088;" RUNS MAPS },
		{ "missing trace",
		  { { "etb.bin", "gone" } },
		  UNITS "TRBE bare 0+5;" MAPS,
		  "trace.ini:5: " },
		{ "missing device",
		  { { "ete1.ini", "gone.ini" } },
		  ETM_UNIT "ETB frames 0+16;a.bin 1000-1007 ff;",
		  "gone.ini: No such file" },
		{ "bad register",
		  { { "=0x1088", "=0x1O88" } },
		  ETM_UNIT "ETB frames 0+16;a.bin 1000-1007 ff;",
		  "ete1.ini:9: TRCIDR2 is \"0x1O88\"" },
		{ "two values",
		  { { "TRCCONFIGR=1", "TRCCONFIGR=1\nTRCCONFIGR(4)=2" } },
		  ETM_UNIT "ETB frames 0+16;a.bin 1000-1007 ff;",
		  "another value in line 6" },
		{ "missing register",
		  { { "TRCIDR2=0x1088", "" } },
		  ETM_UNIT "ETE_1 ete cpu1 id2 1/0/0;" RUNS MAPS,
		  "has no TRCIDR2" },
		{ "bad line",
		  { { "length=4", "length=4\nwords" } },
		  UNITS RUNS MAPS,
		  "cpu1.ini:9: " },
		{ "one ID twice",
		  { { "ETE_1=TRBE", "ETE_1=ETB" }, { "IDR=2", "IDR=16" }, { "b1,", "" } },
		  ETM_UNIT "ETE_1 ete cpu1 id16 1/0/1088;ETB frames 0+16;" MAPS,
		  "ID 0x10 too" },
		{ "offset without length",
		  { { "length=4", "offset=6" } },
		  UNITS RUNS "a.bin 1000-1007 ff;sub/b.bin 2000-2001 ff;" },
		{ "repeated section, one file twice",
		  { { "=0x1000", "=0x1000\n[dump]\nfile=a.bin\naddress=0x3000\noffset=4" } },
		  UNITS RUNS "a.bin@0x1000 1000-1007 ff;a.bin+0x4@0x3000 3000-3003 ff;"
			     "sub/b.bin 2000-2003 ff;" },
		{ "overlap",
		  { { "=0x1000", "=0x1000\n[dump]\nfile=etb.bin\naddress=0xff8" } },
		  UNITS RUNS MAPS,
		  "overlaps a.bin" },
		{ "one address in two memory spaces",
		  { { "=0x1000", "=0x1000\nspace=el2" }, { "=0x2000", "=0x1000\nspace=\"S\"" } },
		  UNITS RUNS "a.bin 1000-1007 8;sub/b.bin 1000-1003 43;" },
		{ "short dump",
		  { { "length=4", "length=9" } },
		  UNITS RUNS "a.bin 1000-1007 ff;",
		  "only 8 bytes" },
		{ "dump past the top",
		  { { "0x2000", "0xfffffffffffffffe" } },
		  UNITS RUNS "a.bin 1000-1007 ff;",
		  "top of memory" },
		{ "dump without an address",
		  { { "address=0x2000", "" } },
		  UNITS RUNS "a.bin 1000-1007 ff;",
		  "cpu1.ini:5: [dump.text] has no address" },
		{ "missing dump",
		  { { "sub/b.bin", "gone" } },
		  UNITS RUNS "a.bin 1000-1007 ff;gone 2000-2003 ff;" },
		{ "missing dump hides nothing",
		  { { "a.bin", "gone\nlength=0x2000" } },
		  UNITS RUNS "sub/b.bin 2000-2003 ff;",
		  "gone at 0x1000 is skipped: No such file" },
	};

	FOR_ROWS(row, rows)
		expect(row->name, write_snapshot(row->edits), row->want, row->loss);
}

TEST(gives_buffers_their_own_code_where_cores_differ)
{
	struct tw_capture *capture =
		open_capture(write_snapshot((struct edit[MAX_EDITS]){ { "0x2000", "0x1000" } }));

	assert_int_equal(capture->runs.count, 2);
	assert_null(tw_losses_get(tw_capture_losses(capture), 0));
	for (size_t i = 0; i < 2; i++) {
		uint64_t until;
		struct view view = spaces_view(capture->spaces, capture->runs.items[i].info.tid,
					       (struct time_span){ 0 }, &until);
		struct code code = spaces_find(capture->spaces, &view, MEMORY_EL3, 0x1000);

		REQUIRE(code.bytes, "buffer %zu has no code", i);
		assert_memory_equal(code.bytes, i ? "BBBB" : "AAAA", 4);
	}
	tw_capture_free(capture);
}

static void expect_failure(const char *path, enum tw_status status, const char *message)
{
	struct tw_capture *capture;
	struct tw_error error;

	assert_int_equal(tw_capture_open(path, NULL, &capture, &error), status);
	REQUIRE(strstr(error.message, message), "expected '%s' in: %s", message, error.message);
}

TEST(says_why_nothing_can_be_read)
{
	static const struct {
		struct edit edits[MAX_EDITS];
		enum tw_status status;
		const char *message;
	} rows[] = {
		{ { { "version=1.0", "version=2.0" } },
		  TW_EUNSUPPORTED,
		  "snapshot.ini:2: version 2.0" },
		{ { { "[trace]", "[other]" } }, TW_EFORMAT, "has no [trace] section" },
		{ { { "=trace.ini", "=gone.ini" } }, TW_EIO, "gone.ini: No such file" },
		{ { { "=trace.ini", "=fifo" } }, TW_EIO, "fifo: not a regular file" },
		{ { { "=trace.ini", "=wide.ini" } }, TW_EFORMAT, "UTF-16" },
		{ { { "=trace.ini", "=huge.ini" } }, TW_ELIMIT, "4 MiB" },
		{ { { "[source_buffers]", "[x]" } }, TW_EFORMAT, "no [source_buffers]" },
		{ { { "=etb.bin", "=fifo" }, { "=trbe.bin", "=sub" } },
		  TW_EFORMAT,
		  "not a regular file" },
	};
	const size_t huge_size = (4 << 20) + 1;
	char *huge = calloc(huge_size, 1);

	REQUIRE(huge, "out of memory");
	scratch_file("s/huge.ini", huge, huge_size);
	free(huge);
	scratch_file("s/wide.ini", "\xff\xfe[\0t\0", 6);
	REQUIRE_OK(mkfifo(scratch_path("s/fifo"), 0600));
	FOR_ROWS(row, rows)
		expect_failure(write_snapshot(row->edits), row->status, row->message);
}

TEST(survives_random_damage)
{
	struct random random = { 1 };
	unsigned opened = 0;

	for (unsigned round = 0; round < 300; round++) {
		const char *text = good[random_below(&random, 6)].text;
		char from[4] = { 0 };
		char to[2] = { "\n=[](,:\"@x0"[random_below(&random, 12)] };
		struct tw_capture *capture = NULL;
		struct tw_error error;

		memcpy(from, text + random_below(&random, strlen(text) - 3), 3);
		if (tw_capture_open(write_snapshot((struct edit[MAX_EDITS]){ { from, to } }), NULL,
				    &capture, &error) == TW_OK)
			opened++;
		else
			REQUIRE(strstr(error.message, "/s/"), "no file in: %s", error.message);
		tw_capture_free(capture);
	}
	assert_in_range(opened, 1, 299);
}

RUN_TESTS(cmocka_unit_test(reads_files_as_people_save_them),
	  cmocka_unit_test(reads_every_part_and_survives_a_bad_one),
	  cmocka_unit_test(gives_buffers_their_own_code_where_cores_differ),
	  cmocka_unit_test(says_why_nothing_can_be_read), cmocka_unit_test(survives_random_damage))
