#include "tests/support/small_kernel.h"

#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <stdio.h>

static const char macros[] =
	".macro key name, target, inverts=0\n 661: nop\n .pushsection __jump_table, \"aw\"\n"
	" .long 661b - ., \\target - .\n .quad \\name + \\inverts - .\n .popsection\n .endm\n"
	".macro alt capability, old, new\n 661: \\old\n 662: .pushsection .altinstructions, \"a\"\n"
	" .long 661b - ., 663f - .\n .hword \\capability\n .byte 4, 4\n .popsection\n"
	" .subsection 1\n 663: \\new\n .previous\n .endm\n"
	".macro cap capability, target\n 661: b \\target\n .pushsection .altinstructions, \"a\"\n"
	" .long 661b - ., patch_nops - .\n .hword 0x8000 + \\capability\n .byte 4, 0\n .popsection\n .endm\n"
	".macro fentry\n 661: nop\n nop\n .pushsection __patchable_function_entries, \"aw\"\n"
	" .balign 8\n .quad 661b\n .popsection\n .endm\n";

/* As in the kernel, the tables lie inside other sections, and .rela.dyn has ftrace's addresses. */
static const char linker_script[] =
	"SECTIONS { .text 0xffff800008000000 : { _text = .; *(.text) } . = ALIGN(4096); .data : {"
	" __start___jump_table = .; *(__jump_table) __stop___jump_table = .;"
	" __start_mcount_loc = .; *(__patchable_function_entries) __stop_mcount_loc = .;"
	" __alt_instructions = .; *(.altinstructions) __alt_instructions_end = .; *(.data) } }";

static void build(const char *name, const char *flags, const char *source, const char *ending)
{
	char *whole;

	REQUIRE(asprintf(&whole, "%s.text\n%s\n%s\n", macros, source ? source : "nop", ending) > 0,
		"out of memory");
	build_elf(name, "aarch64-linux-gnu", flags, whole);
	free(whole);
}

void build_small_kernel(const char *kernel, const char *near, const char *far)
{
	static const char plt[] = ".section .plt, \"ax\"; .byte 0";

	scratch_file("vmlinux.lds", linker_script, strlen(linker_script));
	build("root/vmlinux", "-T vmlinux.lds -pie -e 0 --build-id", kernel,
	      ".text; .globl patch_nops, a, b, c, d; patch_nops: ret;"
	      ".data; .balign 8; a: .quad 0; b: .quad 0; c: .quad 0; d: .quad 0");
	run_in_scratch("rm -f root/*.ko*");
	if (near)
		build("root/near.ko", NULL, near, plt);
	if (far)
		build("root/far.ko", NULL, far, plt);
}

struct perf_file small_kernel_start(uint32_t trcconfigr, struct path_encoder *path)
{
	const struct perf_map maps[] = {
		{ "[kernel.kallsyms]_text", KERNEL_RAN, 0x10000, KERNEL_RAN },
		{ "/near.ko.xz", NEAR_RAN, 0x4000 },
		{ "[far]", FAR_RAN, 0x4000 },
	};
	struct perf_file file = perf_file_start("folder/data", FULL_TRAILER);
	struct unit unit = usual_unit(TW_PROTOCOL_ETE, 0, trcconfigr | TRCCONFIGR_TS);
	const struct etm_config config = etm_config_of(&unit.info);

	unit.system_time = true;
	perf_write_units(file.writer, &unit, 1);
	perf_write_clock(file.writer, &(struct clock){ .mult = 1 });
	FOR_ROWS(map, maps)
		perf_write_map(file.writer, STAMP(PERF_KERNEL_PID, 0, 0), map);
	path_init(path, &config, &(struct path_opts){ .sync_period = 256 });
	return file;
}

static struct tw_capture *open_with(const char *name, const char *sysroot)
{
	struct tw_capture *capture;
	struct tw_error error;

	REQUIRE(!tw_capture_open(scratch_path(name),
				 TW_OPTS(tw_open_opts, .sysroot = scratch_path(sysroot)), &capture,
				 &error),
		"%s", error.message);
	return capture;
}

struct tw_capture *small_kernel_open(struct perf_file *file, struct path_encoder *path,
				     const char *name)
{
	struct bytes *trace = &path->packets.out;

	path_flush(path);
	perf_write_aux(file->writer, STAMP(7, 0, 1000), 0, trace->count,
		       PERF_AUX_FLAG_CORESIGHT_FORMAT_RAW);
	perf_write_payload(
		file->writer,
		&(struct perf_payload){ .tid = -1, .bytes = trace->items, .size = trace->count });
	ARRAY_FREE(trace);
	perf_file_finish(file);
	return open_with(name, "root");
}

struct tw_capture *small_kernel_as_lists(struct tw_capture *capture, bool has_files)
{
	FILE *file = fopen(scratch_path("lists"), "w");
	struct tw_branch_lists *lists;

	REQUIRE(file, "cannot write the lists");
	if (!has_files) {
		tw_capture_free(capture);
		capture = open_with("folder/data", "folder");
	}
	REQUIRE_OK(tw_branch_lists_new(&lists) || tw_branch_lists_add(lists, capture, NULL) ||
		   tw_branch_lists_write(lists, fileno(file)));
	fclose(file);
	tw_branch_lists_free(lists);
	tw_capture_free(capture);
	return open_with("lists", "root");
}
