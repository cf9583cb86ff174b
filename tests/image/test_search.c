/* Finding the file of a recorded binary, and its debug file. */
#include "image/binary.h"
#include "tests/support/test.h"
#include "tests/support/toolchain.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#define ID_A	    "aa11223344556600"
#define ID_A_PADDED ID_A "000000000000000000000000"
#define ID_B	    "bb11223344556677"

static const char source[] = ".type hidden, %function; hidden: ret; .size hidden, 4";

/* A zip archive with one stored member. */
static void write_apk(const char *name, const char *member, const char *path)
{
	struct bytes content = bytes_of_file(path);
	struct bytes zip = { 0 };
	size_t directory = 0;

	for (int central = 0; central < 2; central++) {
		directory = zip.count;
		bytes_put(&zip, central ? "PK\1\2" : "PK\3\4", 4);
		bytes_put_zeros(&zip, central ? 16 : 14);
		bytes_put_le(&zip, content.count, 4);
		bytes_put_le(&zip, content.count, 4);
		bytes_put_le(&zip, strlen(member), 2);
		bytes_put_le(&zip, central ? 0 : 64 - 30 - strlen(member), 2);
		bytes_put_zeros(&zip, central ? 14 : 0);
		bytes_put(&zip, member, strlen(member));
		if (!central) {
			bytes_put_zeros(&zip, 64 - zip.count);
			bytes_put(&zip, content.items, content.count);
		}
	}
	bytes_put(&zip, "PK\5\6\0\0\0\0\1\0\1\0", 12);
	bytes_put_le(&zip, 46 + strlen(member), 4);
	bytes_put_le(&zip, directory, 6);
	scratch_file(name, zip.items, zip.count);
	ARRAY_FREE(&zip);
	ARRAY_FREE(&content);
}

/* Makes the files that the tests copy into place, and works among them. */
static void make_files(void)
{
	static bool made;

	if (made)
		return;
	made = true;
	write_apk("apk", "lib/libx.so",
		  build_elf("a", "aarch64", "-e0 --build-id=0x" ID_A, source));
	build_elf("b", "aarch64", "-e0 --build-id=0x" ID_B, source);
	build_elf("none", "aarch64", "-e0", source);
	build_elf("x86", "x86_64", "-e0", "ret");
	run_in_scratch(
		"for f in a b none; do llvm-objcopy-19 --only-keep-debug $f $f.debug;"
		"llvm-objcopy-19 --strip-all --add-gnu-debuglink=$f.debug $f $f.stripped; done;"
		"llvm-objcopy-19 --strip-sections a a.bare; echo text >text; mkfifo fifo");
	REQUIRE_OK(chdir(scratch_path("")));
}

/* files is a list such as "a t/root/bin/x b t/y": each file, and a place for it. */
static struct tw_binary *find(const char *files, const char *stand_in, const char *path,
			      const char *build_id)
{
	struct tw_code_file code_file = { .path = stand_in };
	struct tw_binary *binary;
	struct search *search;

	make_files();
	run_in_scratch("rm -rf t; set -- %s; while [ $# -gt 0 ]; do mkdir -p \"${2%%/*}\";"
		       "ln $1 $2; shift 2; done",
		       files);
	REQUIRE_OK(
		search_new(TW_OPTS(tw_open_opts, .sysroot = "t/root/", .build_id_cache = "t/cache",
				   .code_files = &code_file, .code_file_count = !!stand_in),
			   &search, NULL));
	binary = binary_recorded(search, path, build_id);
	search_release(search);
	REQUIRE(binary, "out of memory");
	return binary;
}

#define ENTRY  ".build-id/aa/11223344556600/"
#define CACHED "t/cache/" ENTRY

TEST(takes_the_first_file_that_fits)
{
	static const struct {
		const char *path, *build_id, *files, *stand_in, *found;
	} rows[] = {
		{ "/bin/x", ID_A, "a t/root/bin/x a t/root/x", NULL, "t/root/bin/x" },
		{ "/bin/x", "", "b t/root/x", NULL, "t/root/x" },
		{ "/bin/x", "0000", "b t/root/x", NULL, "t/root/x" },
		{ "/bin/x", "AA11223344556600", "a.bare t/root/x", NULL, "t/root/x" },
		{ "/bin/x", ID_A_PADDED, "a t/root/bin/x", "a", "a" },
		{ "/bin/b", "", "a t/root/bin/b", "b", "b" },
		{ "/bin/b", ID_A, "a t/root/bin/b", "b", "t/root/bin/b" },
		{ "/bin/x", ID_A_PADDED, "b t/root/bin/x a " CACHED "elf", NULL, CACHED "elf" },
		{ "/bin/x", ID_A, "a.debug t/root/bin/x a t/root/x", NULL, "t/root/x" },
		{ "/bin/x (deleted)", ID_A, "a t/root/bin/x", NULL, "t/root/bin/x" },
		{ "/memfd:x (deleted)", ID_A, "", "a", "a" },
		{ "[vdso]", ID_A, "a " CACHED "vdso", NULL, CACHED "vdso" },
		{ "/bin/x", ID_A, "a t/root/.debug/" ENTRY "elf", NULL,
		  "t/root/.debug/" ENTRY "elf" },
		{ "[vdso]", ID_A, "a t/root/" ENTRY "vdso", NULL, "t/root/" ENTRY "vdso" },
		{ "[vdso]", "", "a t/vdso.so", "t/vdso.so", "t/vdso.so" },
		{ "[kernel.kallsyms]", "", "a t/vmlinux-6", "t/vmlinux-6", "t/vmlinux-6" },
		{ "[kernel.kallsyms]_text", "", "a t/root/vmlinux", NULL, "t/root/vmlinux" },
		{ "[kernel.kallsyms]", ID_A, "b t/root/boot/vmlinux-5 a t/root/boot/vmlinux-6",
		  NULL, "t/root/boot/vmlinux-6" },
		{ "[dm_crypt]", "", "a t/dm-crypt.ko", "t/dm-crypt.ko", "t/dm-crypt.ko" },
		{ "/lib/m.ko.xz", "", "a t/root/lib/m.ko", NULL, "t/root/lib/m.ko" },
		{ "/x.apk!/lib/libx.so", ID_A, "apk t/root/x.apk", NULL, "t/root/x.apk" },
		{ "/x.apk!/lib/libx.so", ID_A, "a t/root/libx.so", NULL, "t/root/libx.so" },
	};

	FOR_ROWS(row, rows) {
		struct tw_binary *binary =
			find(row->files, row->stand_in, row->path, row->build_id);
		const struct binary_image *image = binary_load(binary);

		REQUIRE(image->state == BINARY_LOADED, "%s: %s", row->files, image->problem);
		assert_string_equal(image->file, row->found);
		assert_true(image->is_elf && !image->problem);
		assert_string_equal(tw_binary_path(binary), row->path);
		binary_release(binary);
	}
}

TEST(says_why_there_is_no_code)
{
	static const struct {
		const char *path, *files;
		enum binary_state state;
		const char *problem;
	} rows[] = {
		{ "/x", "", BINARY_MISSING, "no such file" },
		{ "/x", "b t/root/x", BINARY_WRONG_BUILD_ID, ID_B ", but " ID_A },
		{ "/x", "none t/root/x", BINARY_WRONG_BUILD_ID, "(none)" },
		{ "/y/x", "text t/root/y/x b t/root/x", BINARY_WRONG_BUILD_ID, ID_B },
		{ "/y/x", "b t/root/y/x text t/root/x", BINARY_WRONG_BUILD_ID, ID_B },
		{ "/x", "text t/root/x", BINARY_MISSING, "not an ELF file" },
		{ "/x", "x86 t/root/x", BINARY_MISSING, "not Arm code" },
		{ "/x", "a.debug t/root/x", BINARY_MISSING, "a debug file" },
		{ "/x", "fifo t/root/x", BINARY_MISSING, "not a regular file" },
		{ "/x.apk!/liby.so", "apk t/root/x.apk", BINARY_MISSING, "does not hold liby.so" },
		{ "//anon", "a t/root/anon", BINARY_NO_FILE, "no file" },
		{ "[heap]", "", BINARY_NO_FILE, "no file" },
		{ "[anon:dalvik-jit-code-cache]", "", BINARY_NO_FILE, "no file" },
		{ "/memfd:jit (deleted)", "", BINARY_NO_FILE, "no file" },
	};

	FOR_ROWS(row, rows) {
		struct tw_binary *binary = find(row->files, NULL, row->path, ID_A);
		const struct binary_image *image = binary_load(binary);

		REQUIRE(image->state == row->state && strstr(image->problem, row->problem) &&
				!image->segment_count,
			"%s with '%s': %s", row->path, row->files, image->problem);
		assert_string_equal(tw_binary_build_id(binary), ID_A);
		binary_release(binary);
	}
}

TEST(gives_an_apk_by_file_offset)
{
	struct tw_binary *binary = find("apk t/root/x.apk", NULL, "/x.apk", "");
	const struct segment *segment = binary_segment(binary, 64);

	REQUIRE(segment && !segment->offset && !segment->address, "no plain segment");
	assert_memory_equal(segment->bytes + 64, "\177ELF", 4);
	binary_release(binary);
}

TEST(finds_debug_files)
{
	static const struct {
		const char *binary, *debug_file, *place;
		bool fits;
	} rows[] = {
		{ "a", "a.debug", "t/root/usr/lib/debug/.build-id/aa/11223344556600.debug", true },
		{ "a", "a.debug", CACHED "debug", true },
		{ "a", "a.debug", "t/root/bin/a.debug", true },
		{ "a", "b.debug", "t/root/bin/a.debug", false },
		{ "none", "none.debug", "t/root/bin/.debug/none.debug", true },
		{ "none", "none.debug", "t/root/usr/lib/debug/bin/none.debug", true },
		{ "none", "b.debug", "t/root/bin/none.debug", false },
	};
	struct tw_binary *binary = find("a t/root/x", NULL, "/x", "");

	assert_string_equal(binary_debug_file(binary), "t/root/x");
	binary_release(binary);
	FOR_ROWS(row, rows) {
		char files[256];

		snprintf(files, sizeof(files), "%s.stripped t/root/bin/x %s %s", row->binary,
			 row->debug_file, row->place);
		binary = find(files, NULL, "/bin/x", "");
		if (row->fits) {
			REQUIRE(binary_debug_file(binary), "not found: %s", row->place);
			assert_string_equal(binary_debug_file(binary), row->place);
			assert_string_equal(binary_symbol_at(binary, 0)->name, "hidden");
		} else {
			assert_null(binary_debug_file(binary));
			assert_null(binary_symbol_at(binary, 0));
		}
		binary_release(binary);
	}
}

TEST(tells_binaries_apart)
{
	static const struct {
		const char *paths[2], *build_ids[2];
		bool same;
	} rows[] = {
		{ { "/p", "/q" }, { ID_A, ID_A_PADDED }, true },
		{ { "/p", "/p" }, { ID_A, ID_B }, false },
		{ { "/p", "/p" }, { ID_A, ID_A "01" }, false },
		{ { "/p", "/p" }, { ID_A_PADDED, ID_A_PADDED "1234" }, true },
		{ { "/p", "/p" }, { "", "" }, true },
		{ { "/p", "/q" }, { "", "" }, false },
		{ { "/p", "/p" }, { ID_A, "" }, false },
		{ { "/p", "/x" }, { ID_A, "" }, true }, /* by the ID in the file */
	};

	FOR_ROWS(row, rows) {
		struct tw_binary *a = find("", NULL, row->paths[0], row->build_ids[0]);
		struct tw_binary *b = find("a t/root/x", NULL, row->paths[1], row->build_ids[1]);

		REQUIRE(binary_same(a, b) == row->same && binary_same(b, a) == row->same, "row %td",
			row - rows);
		binary_release(a);
		binary_release(b);
	}
}

TEST(refuses_unusable_code_files)
{
	static const struct {
		struct tw_code_file file;
		enum tw_status status;
	} rows[] = {
		{ { "absent" }, TW_EIO },
		{ { "text" }, TW_EFORMAT },
		{ { "a.debug" }, TW_EFORMAT },
		{ { "x86" }, TW_EUNSUPPORTED },
		{ { "text", .is_image = true }, TW_EINVAL },
		{ { "fifo", .has_address = true, .is_image = true }, TW_EIO },
	};

	make_files();
	FOR_ROWS(row, rows) {
		struct tw_open_opts opts = { .code_files = &row->file, .code_file_count = 1 };
		struct tw_error error;
		struct search *search;

		assert_int_equal(search_new(&opts, &search, &error), row->status);
		assert_non_null(strstr(error.message, row->file.path));
	}
}

TEST(keeps_no_descriptor_open)
{
	int before = open(scratch_path(""), O_RDONLY);
	struct tw_binary *binary;

	close(before);
	binary = find("a t/root/x", "b", "/x", ID_A);
	assert_non_null(binary_symbol_at(binary, 0));
	assert_int_equal(fcntl(before, F_GETFD), -1);
	binary_release(binary);
}

RUN_TESTS(cmocka_unit_test(takes_the_first_file_that_fits),
	  cmocka_unit_test(says_why_there_is_no_code),
	  cmocka_unit_test(gives_an_apk_by_file_offset), cmocka_unit_test(finds_debug_files),
	  cmocka_unit_test(tells_binaries_apart), cmocka_unit_test(refuses_unusable_code_files),
	  cmocka_unit_test(keeps_no_descriptor_open))
