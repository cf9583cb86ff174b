/*
 * Branch lists in their three forms, and JSON Lines profiles, each with the binary that ran most.
 */
#include "formats/write/profile/branch_lists.h"
#include "formats/write/profile/writers.h"
#include "fuzz/seeds/seeds.h"
#include "tests/support/toolchain.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

static void link_first_image(const struct scenario *scenario)
{
	const struct bytes *code = &scenario->images[IMAGE_FIRST_PROCESS].bytes;
	char source[256];

	snprintf(source, sizeof(source), "%s.type main, %%function\nmain: .incbin \"image\"\n",
		 scenario->plan.isa == TW_ISA_T32 ? ".thumb\n.thumb_func\n" : "");
	scratch_file("image", code->items, code->count);
	build_elf("first", scenario->plan.isa == TW_ISA_A64 ? "aarch64" : "armv7a-eabi",
		  "-N -e 0 -Ttext=0x10000", source);
}

static void save_with_binary(const char *harness, struct bytes *seed)
{
	put_scratch_file(seed, "first");
	save_seed(harness, seed);
}

static void save_lists(const struct tw_capture *capture, bool compressed)
{
	const char *path = scratch_file("list", NULL, 0);
	int fd = open(path, O_WRONLY);
	struct bytes list, chunks = { 0 };
	struct tw_branch_lists *lists;

	REQUIRE_OK(tw_branch_lists_new(&lists));
	REQUIRE_OK(tw_branch_lists_add(lists, capture, NULL));
	REQUIRE_OK(tw_branch_lists_write(lists, fd));
	tw_branch_lists_free(lists);
	close(fd);
	list = bytes_of_file(path);
	if (compressed) {
		struct bytes plain = list;

		list = compress_bytes(plain.items, plain.count);
		ARRAY_FREE(&plain);
	}
	put_string(&chunks, BRANCH_LIST_MAGIC);
	bytes_put_le(&chunks, 1, 4); /* the version */
	bytes_put_le(&chunks, compressed, 1);
	bytes_put_le(&chunks, list.count, 4);
	bytes_put(&chunks, list.items, list.count);
	save_with_binary("branch_list", &list);
	save_with_binary("branch_list", &chunks);
}

static void save_profile(const struct tw_capture *capture, bool sampled)
{
	static struct out out;
	struct tw_binary_counts binaries[IMAGE_COUNT];
	struct profile profile = { .binaries = binaries, .sampled = sampled };
	struct bytes seed = { 0 };
	struct tw_counts *counts;

	REQUIRE_OK(tw_counts_new(&counts));
	REQUIRE_OK(tw_counts_add(counts, capture, NULL));
	for (; tw_counts_binary(counts, profile.count); profile.count++) {
		struct tw_binary_counts *binary = &binaries[profile.count];

		*binary = *tw_counts_binary(counts, profile.count);
		binary->range_count = MIN(binary->range_count, 3);
		binary->branch_count = MIN(binary->branch_count, 3);
	}
	out_to_memory(&out, &seed);
	REQUIRE_OK(write_profile_jsonl(&out, &profile));
	out_flush(&out);
	tw_counts_free(counts);
	if (sampled)
		save_seed("profile", &seed);
	else
		save_with_binary("profile", &seed);
}

void make_saved_seeds(void)
{
	for (enum tw_isa isa = TW_ISA_A64; isa <= TW_ISA_T32; isa++) {
		struct scenario_plan plan = small_plan(isa);
		struct tw_capture *capture;
		struct scenario scenario;

		plan.isa = isa;
		plan.m_profile = plan.return_stack = false;
		scenario_make(&scenario, &plan);
		capture = scenario_capture(&scenario, IN_ONE_PIECE);
		link_first_image(&scenario);
		save_lists(capture, false);
		save_lists(capture, true);
		save_profile(capture, false);
		save_profile(capture, true);
		tw_capture_free(capture);
		scenario_free(&scenario);
	}
}
