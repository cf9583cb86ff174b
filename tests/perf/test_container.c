/*
 * One recording in every shape that a recorder gives it. The files are put together here from
 * plain numbers, so that they share no mistake with the project's writer.
 */
#include "tests/support/perf_file.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <sys/mman.h>
#include <unistd.h>
#include <zstd.h>

struct shape {
	const char *name;
	bool big_endian;
	bool pipe;
	bool unfinished;
	bool simpleperf;
	bool old_file_list;
	bool hiperf;
	uint32_t compression; /* the type of the records */
};

static const struct shape shapes[] = {
	{ "file" },
	{ "pipe", .pipe = true },
	{ "zstd", .compression = 81 },
	{ "simpleperf zstd", .simpleperf = true, .compression = 81 },
	{ "simpleperf", .simpleperf = true, .old_file_list = true },
	{ "big-endian", .big_endian = true },
	{ "big-endian pipe", .big_endian = true, .pipe = true },
	{ "padded zstd in a pipe", .pipe = true, .compression = 83 },
};

static const struct shape *shape;
static struct bytes data;    /* the data section */
static struct bytes waiting; /* records that are yet to go into it */
static struct bytes body;
static struct bytes features[256];
static ZSTD_CCtx *zstd;

static void put(struct bytes *bytes, uint64_t value, size_t size)
{
	bytes_put_le(bytes, shape->big_endian ? __builtin_bswap64(value) >> (64 - 8 * size) : value,
		     size);
}

#define PUT(bytes, size, ...)                              \
	do {                                               \
		const uint64_t values[] = { __VA_ARGS__ }; \
		FOR_ROWS(value, values)                    \
			put(bytes, *value, size);          \
	} while (0)

static void put_text(struct bytes *bytes, const char *text)
{
	bytes_put(bytes, text, strlen(text) + 1);
}

static void move(struct bytes *to, struct bytes *from)
{
	bytes_put(to, from->items, from->count);
	ARRAY_FREE(from);
}

static void end_record(struct bytes *to, uint32_t type, uint16_t misc)
{
	put(to, type, 4);
	PUT(to, 2, misc, 8 + body.count);
	move(to, &body);
}

/* The trace event's trailer has thread, time, CPU and ID. That of the dummy event has no CPU. */
static void end_kernel_record(uint32_t type, uint16_t misc, bool dummy)
{
	if (!(shape->hiperf && dummy)) {
		bytes_put_zeros(&body, -body.count % 8);
		PUT(&body, 4, 70, 71);
		put(&body, 1000 + type, 8);
		if (!dummy)
			PUT(&body, 4, 3, 0);
		put(&body, dummy ? 12 : 11, 8);
	}
	end_record(&waiting, type, misc);
}

/* Compressed, they go in pieces so small that records straddle them. */
static void send_waiting(struct bytes *to)
{
	uint8_t packed[2048];
	ZSTD_inBuffer in = { waiting.items, waiting.count };
	ZSTD_outBuffer out = { packed, sizeof(packed) };

	if (!shape->compression) {
		move(to, &waiting);
		return;
	}
	for (size_t size = 0; size < waiting.count;) {
		in.size = size = MIN(size + 100, waiting.count);
		out.pos = 0;
		REQUIRE_OK(ZSTD_compressStream2(
			zstd, &out, &in,
			shape->simpleperf && size == waiting.count ? ZSTD_e_end : ZSTD_e_flush));
		if (shape->compression == 83)
			put(&body, out.pos, 8);
		bytes_put(&body, packed, out.pos);
		if (shape->compression == 83)
			bytes_put(&body, "padding", -out.pos % 8);
		end_record(to, shape->compression, 0);
	}
	ARRAY_FREE(&waiting);
}

static void put_attr(struct bytes *bytes, bool dummy)
{
	PUT(bytes, 4, dummy ? 1 : 8, 64);
	PUT(bytes, 8, 0, 1, dummy ? 0x10006 : 0x10086, 0,
	    shape->hiperf && dummy ? 0 : BIT(shape->big_endian ? 63 - 18 : 18), 0, 0);
}

static void put_map(const char *path, int32_t pid, uint64_t address, uint32_t protection,
		    bool with_id)
{
	PUT(&body, 4, pid, pid);
	PUT(&body, 8, address, 0x2000, 0);
	bytes_put(&body, "\2\0\0\0\xab\xcd", 6);
	bytes_put_zeros(&body, 18);
	PUT(&body, 4, protection, 2);
	put_text(&body, path);
	end_kernel_record(10, (pid < 0 ? 1 : 2) | (with_id ? 0x4000 : 0), true);
}

static void put_aux(uint64_t position, uint64_t size, uint64_t flags)
{
	PUT(&body, 8, position, size, flags);
	end_kernel_record(11, 0, false);
}

/* Byte n of the trace is n. */
static void put_payload(uint64_t position, uint8_t first, size_t size)
{
	uint8_t plain[256];
	uint8_t packed[512];
	bool compress = shape->simpleperf && shape->compression;

	for (size_t i = 0; i < size; i++)
		plain[i] = first + i;
	if (compress)
		size = ZSTD_compress(packed, sizeof(packed), plain, size, 1);
	send_waiting(&data);
	if (!shape->pipe)
		PUT(&features[18], 8, 280 + data.count, 48);
	PUT(&body, 8, size, position, 0);
	PUT(&body, 4, 0, shape->hiperf ? 71 : -1, 3, shape->hiperf ? 70 : 0);
	end_record(&data, 71, 0);
	bytes_put(&data, compress ? packed : plain, size);
}

static void put_build_id(void)
{
	put(&body, -1, 4);
	bytes_put(&body, "\x12\x34\x56", 3);
	bytes_put_zeros(&body, 17);
	bytes_put(&body, "\3\0\0", 4);
	put_text(&body, "/bin/app");
	end_record(shape->pipe ? &data : &features[2], 67, 0x8002);
}

/* A module whose .text begins 0x1000 after its base. */
static void put_simpleperf_features(void)
{
	static const char message[] =
		"\x0a\x05/m.ko\x10\x01\x18\x10\x22\x02\x08\x10\x3a\x03\x08\x90\x20";

	bytes_put(&features[129], "key\0value", 10);
	if (shape->old_file_list) {
		put_text(&body, "/m.ko");
		put(&body, 1, 4);
		put(&body, 0x10, 8);
		put(&body, 1, 4);
		put(&body, 0x10, 8);
		put(&body, 4, 4);
		put_text(&body, "function");
		put(&body, 0x1010, 8);
	} else {
		bytes_put(&body, message, sizeof(message) - 1);
	}
	put(&features[shape->old_file_list ? 128 : 132], body.count, 4);
	move(&features[shape->old_file_list ? 128 : 132], &body);
	put_map("[bpf]", -1, 0, 0, false);
	put_map("/m.ko", -1, 0xffff00000000f000, 0, false);
	send_waiting(&features[134]);
}

static void put_coresight_records(void)
{
	if (shape->simpleperf)
		put_simpleperf_features();
	else
		put_map("/m.ko", -1, 0xffff000000010000, 0, false);
	PUT(&body, 4, 3, 0);
	PUT(&body, 8, 1, 8ULL << 32 | 1, 0, 0x4040404040404040, 3, 7, 0, 0x16, 0, 0, 0, 0, 0);
	end_record(shape->simpleperf ? &waiting : &data, 70, 0);
	/* Records to step over: SPLIT of an odd size, and tracing data with bytes after it. */
	bytes_put(&body, "abc", 3);
	end_record(&waiting, 32772, 0);
	end_record(&waiting, 32773, 0);
	send_waiting(&data);
	PUT(&body, 4, 8, 0);
	end_record(&data, 66, 0);
	bytes_put_zeros(&data, 8);
	put_map("/bin/app", 70, 0x10000, 5, false);
	put_map("/bin/data", 70, 0x20000, 3, false);
	put_map("/lib/lib.so", 70, 0x30000, 4, true);
	put_aux(0, 32, 0);
	put_payload(0, 0, 96);
	put_aux(32, 64, 0);
	put_aux(96, 64, 0);
	put_payload(96, 96, 64);
	put_build_id();
}

static void put_hiperf_records(void)
{
	bytes_put_zeros(&features[194], 8);
	PUT(&body, 8, 21, 1, 1, 1, 0, 0x101);
	end_record(&data, 79, 0);
	PUT(&body, 4, 4, 0);
	PUT(&body, 8, 7, 2);
	end_record(&data, 70, 0);
	put_map("/bin/a", 70, 0x10000, 5, false);
	put_aux(0, 21, 0);
	put_payload(-21, 0, 21);
	put_aux(21, 500, 0);
	put_aux(521, 30, PERF_AUX_FLAG_PARTIAL);
	put_payload(491, 21, 30);
}

static void put_file_head(struct bytes *file)
{
	uint64_t present[4] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(features); i++)
		present[i / 64] |= features[i].count ? BIT(i % 64) : 0;
	PUT(file, 8, 104, 80, 120, 160, 280, shape->unfinished ? 0 : data.count, 0, 0, present[0],
	    present[1], present[2], present[3]);
	PUT(file, 8, 12, 11);
	put_attr(file, true);
	PUT(file, 8, 104, 8);
	put_attr(file, false);
	PUT(file, 8, 112, 8);
}

static void put_features(struct bytes *file)
{
	uint64_t offset = file->count;

	FOR_ROWS(feature, features)
		offset += feature->count ? 16 : 0;
	FOR_ROWS(feature, features) {
		if (feature->count)
			PUT(file, 8, offset, feature->count);
		offset += feature->count;
	}
	FOR_ROWS(feature, features)
		move(file, feature);
}

static struct bytes make_around(const struct shape *wanted, void (*put_records)(void))
{
	struct bytes file = { 0 };

	shape = wanted;
	zstd = ZSTD_createCCtx();
	put(&file, 0x32454c4946524550, 8);
	if (shape->pipe) {
		put(&file, 16, 8);
		for (int dummy = 1; dummy >= 0; dummy--) {
			put_attr(&body, dummy);
			put(&body, 11 + dummy, 8);
			end_record(&file, 64, 0);
		}
	}
	put_records();
	if (!shape->pipe)
		put_file_head(&file);
	move(&file, &data);

	size_t data_end = file.count;

	put_features(&file);
	if (shape->unfinished)
		file.count = data_end;
	ZSTD_freeCCtx(zstd);
	return file;
}

static struct bytes make(const struct shape *wanted)
{
	return make_around(wanted, wanted->hiperf ? put_hiperf_records : put_coresight_records);
}

static enum tw_status open_bytes(const uint8_t *bytes, size_t size, struct tw_capture **capture,
				 struct tw_error *error)
{
	int fd = memfd_create("capture", 0);
	enum tw_status status;

	REQUIRE(pwrite(fd, bytes, size, 0) == (ssize_t)size, "cannot write");
	*capture = NULL;
	status = tw_capture_open_fd(fd, "it", NULL, capture, error);
	close(fd);
	return status;
}

/* Frees the file. */
static struct tw_capture *open_file(struct bytes file)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(!open_bytes(file.items, file.count, &capture, &error), "%s: %s", shape->name,
		error.message);
	ARRAY_FREE(&file);
	return capture;
}

static void expect_failure(struct bytes file, enum tw_status want, const char *words)
{
	struct tw_capture *capture;
	struct tw_error error;

	assert_int_equal(open_bytes(file.items, file.count, &capture, &error), want);
	REQUIRE(strstr(error.message, words), "'%s' lacks '%s'", error.message, words);
	ARRAY_FREE(&file);
}

static struct words words_for_maps(const struct tw_capture *capture)
{
	struct words words = { "" };
	const struct mapping *map;
	int32_t pid;

	for (size_t i = 0; (map = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		words_add(&words, "%d %zx %s (%s)", pid, (size_t)map->start,
			  tw_binary_path(map->binary), tw_binary_build_id(map->binary));
	return words;
}

static const char all_runs[] = "cpu3 frames 0+32, cpu3 frames 32+64, cpu3 frames 96+64";

/* Frees the capture. */
static void expect_whole(struct tw_capture *capture)
{
	assert_string_equal(words_for_runs(capture).text, all_runs);
	assert_string_equal(words_for_losses(&capture->losses).text, "");
	assert_string_equal(words_for_maps(capture).text,
			    "-1 ffff000000010000 /m.ko (), 70 10000 /bin/app (123456), "
			    "70 30000 /lib/lib.so (abcd)");
	assert_int_equal(capture->runs.items[0].info.tid, 71);
	assert_int_equal(capture->runs.items[0].time_to, 1011);
	assert_int_equal(capture_route(capture, &capture->runs.items[0], 0x16)->info.cpu, 3);
	assert_false(capture->emulated);
	tw_capture_free(capture);
}

TEST(every_shape_reads_alike)
{
	FOR_ROWS(row, shapes)
		expect_whole(open_file(make(row)));
}

TEST(reads_folders_pipes_and_gzip)
{
	static const char *const commands[] = {
		"cat %s",
		"gzip <%s",
		"f=%s; head -c 500 $f | gzip; tail -c +501 $f | gzip",
	};
	struct bytes file = make(&shapes[0]);
	const char *path = scratch_file("folder/data", file.items, file.count);
	struct tw_capture *capture;
	char command[256];

	REQUIRE_OK(tw_capture_open(scratch_path("folder"), NULL, &capture, NULL));
	expect_whole(capture);
	FOR_ROWS(row, commands) {
		snprintf(command, sizeof(command), *row, path);

		FILE *pipe = popen(command, "r");

		REQUIRE_OK(tw_capture_open_fd(fileno(pipe), "-", NULL, &capture, NULL));
		REQUIRE_OK(pclose(pipe));
		expect_whole(capture);
	}
	run_in_scratch("gzip <folder/data | head -c -4 >cut.gz");
	capture = open_file(bytes_of_file(scratch_path("cut.gz")));
	assert_string_equal(words_for_runs(capture).text, all_runs);
	assert_string_equal(words_for_losses(&capture->losses).text, "truncated_file 1");
	tw_capture_free(capture);
	ARRAY_FREE(&file);
}

TEST(reads_an_unfinished_file)
{
	static const struct shape unfinished = { "unfinished", .unfinished = true };
	struct tw_capture *capture = open_file(make(&unfinished));

	assert_string_equal(words_for_runs(capture).text, all_runs);
	assert_string_equal(words_for_losses(&capture->losses).text, "truncated_file 1");
	tw_capture_free(capture);
}

TEST(reads_hiperf)
{
	static const struct shape hiperf = { "hiperf", .hiperf = true };
	struct tw_capture *capture = open_file(make(&hiperf));

	assert_string_equal(words_for_runs(capture).text, "cpu3 raw 0+21, cpu3 raw 21+30>");
	assert_string_equal(words_for_losses(&capture->losses).text, "buffer_full 1");
	assert_string_equal(words_for_maps(capture).text, "70 10000 /bin/a ()");
	assert_int_equal(spaces_thread(capture->spaces, 71, 2000)->pid, 70);
	assert_int_equal(capture->units.items[0].info.protocol, TW_PROTOCOL_SPE);
	assert_int_equal(capture->clock.mult, 0);
	tw_capture_free(capture);
}

TEST(names_what_is_not_trace)
{
	static const struct {
		const char *command;
		enum tw_status status;
		const char *words;
	} rows[] = {
		{ "true", TW_EIO, "No such file" },
		{ ": >input", TW_EFORMAT, "is empty" },
		{ "gzip </dev/null >input", TW_EFORMAT, "is empty" },
		{ "printf '\\37\\213\\10' >input", TW_EFORMAT, "gzip data is cut" },
		{ "printf '\\3757zXZ\\0' >input", TW_EFORMAT, "xz -d" },
		{ "printf '\\50\\265\\57\\375' >input", TW_EFORMAT, "zstd -d" },
		{ "cp /bin/sh input", TW_EFORMAT, "--elf" },
		{ "echo text >text; tar cf input text", TW_EFORMAT, "tar archive" },
		{ "mkdir input", TW_EFORMAT, "folder" },
		{ "ln -s /dev/null input", TW_EIO, "device" },
		{ "printf PERFILE2h >input", TW_EFORMAT, "header is cut" },
		{ "printf 'PERFILE2\\20\\0\\0\\0\\0\\0\\0\\0' >input", TW_EUNSUPPORTED, "cs_etm" },
	};
	const char *path = scratch_path("input");

	FOR_ROWS(row, rows) {
		struct tw_capture *capture;
		struct tw_error error;

		run_in_scratch("rm -rf input; %s", row->command);
		assert_int_equal(tw_capture_open(path, NULL, &capture, &error), row->status);
		REQUIRE(strstr(error.message, row->words) && strstr(error.message, path) &&
				!strchr(error.message, '\n'),
			"%s: %s", row->command, error.message);
	}
}

/* 4 GiB of records, as zstd blocks that each repeat one byte 128 Ki times. */
static void put_bomb(void)
{
	bytes_put(&body, "\x28\xb5\x2f\xfd\x00\x38", 6);
	for (int record = 0; record < 2; record++) {
		for (int block = 0; block < 16000; block++)
			bytes_put(&body, "\x02\x00\x10\x7f", 4);
		end_record(&data, 81, 0);
	}
}

TEST(refuses_a_bomb)
{
	expect_failure(make_around(&shapes[0], put_bomb), TW_ELIMIT, "limit of 256 MiB");
}

static uint64_t read_all_runs(const struct tw_capture *capture)
{
	uint64_t total = 0;
	uint8_t byte;

	ARRAY_FOR(run, &capture->runs) {
		REQUIRE_OK(tw_capture_read(capture, &run->info,
					   run->info.offset + run->info.size - 1, &byte, 1));
		assert_true(run->info.framing != TW_FRAMING_NONE ||
			    run->unit < capture->units.count);
		total += run->info.size;
	}
	return total;
}

TEST(a_file_cut_anywhere_gives_what_is_there)
{
	FOR_ROWS(row, shapes) {
		struct bytes file = make(row);
		uint64_t most = 0;
		size_t totals = 0;

		for (size_t size = 1; size < file.count; size++) {
			struct tw_capture *capture;
			struct tw_error error;

			if (open_bytes(file.items, size, &capture, &error)) {
				REQUIRE(!totals && !strncmp(error.message, "it: ", 4),
					"%s cut at %zu: %s", row->name, size, error.message);
				continue;
			}

			uint64_t total = read_all_runs(capture);

			/* Nothing tells a pipe that ends between two records from a whole one. */
			REQUIRE(row->pipe || (total >= most &&
					      strstr(words_for_losses(&capture->losses).text,
						     "truncated_file")),
				"%s cut at %zu", row->name, size);
			totals += !totals || total > most;
			most = MAX(most, total);
			tw_capture_free(capture);
		}
		assert_int_equal(most, 160);
		assert_true(totals > 10); /* each whole frame of a cut payload counts */
		ARRAY_FREE(&file);
	}
}

TEST(damage_gives_an_error_or_readable_runs)
{
	static const struct shape hiperf = { "hiperf", .hiperf = true };
	struct random random = { 1 };
	size_t opened = 0;

	for (size_t i = 0; i <= ARRAY_SIZE(shapes); i++) {
		struct bytes file = make(i < ARRAY_SIZE(shapes) ? &shapes[i] : &hiperf);
		uint8_t copy[4096];

		REQUIRE(file.count <= sizeof(copy), "too long");
		for (int round = 0; round < 500; round++) {
			struct tw_capture *capture;
			struct tw_error error;

			memcpy(copy, file.items, file.count);
			for (int hit = 0; hit <= round % 4; hit++)
				memset(copy + random_below(&random, file.count - 8),
				       (int[]){ 0, 0xff, random_next(&random) }[round % 3],
				       round % 5 ? 1 : 8);
			if (open_bytes(copy, file.count, &capture, &error)) {
				REQUIRE(!strncmp(error.message, "it: ", 4), "%s", error.message);
				continue;
			}
			read_all_runs(capture);
			tw_capture_free(capture);
			opened++;
		}
		ARRAY_FREE(&file);
	}
	assert_true(opened > 2500);
}

TEST(reads_past_4_gib)
{
	static const struct shape pipe = { "pipe", .pipe = true };
	struct bytes file = make(&pipe);
	const uint64_t hole = 5ULL << 30;
	int fd = memfd_create("large", 0);
	struct tw_capture *capture;

	PUT(&body, 8, hole, 160, 0);
	PUT(&body, 4, 0, -1, 3, 0);
	end_record(&file, 71, 0);
	put_aux(160, hole, 0);
	put_aux(160 + hole, 16, 0);
	put_payload(160 + hole, 200, 16);
	assert_int_equal(pwrite(fd, file.items, file.count, 0), file.count);
	assert_int_equal(pwrite(fd, data.items, data.count, file.count + hole), data.count);
	REQUIRE_OK(tw_capture_open_fd(fd, "large", NULL, &capture, NULL));
	assert_string_equal(words_for_runs(capture).text + strlen(all_runs),
			    ", cpu3 frames 0+5368709120, cpu3 frames 200+16");
	tw_capture_free(capture);
	close(fd);
	ARRAY_FREE(&file);
	ARRAY_FREE(&data);
}

RUN_TESTS(cmocka_unit_test(every_shape_reads_alike), cmocka_unit_test(reads_folders_pipes_and_gzip),
	  cmocka_unit_test(reads_an_unfinished_file), cmocka_unit_test(reads_hiperf),
	  cmocka_unit_test(names_what_is_not_trace), cmocka_unit_test(refuses_a_bomb),
	  cmocka_unit_test(a_file_cut_anywhere_gives_what_is_there),
	  cmocka_unit_test(damage_gives_an_error_or_readable_runs),
	  cmocka_unit_test(reads_past_4_gib))
