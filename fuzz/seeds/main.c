/* make_seeds FOLDER writes the seeds of each harness to FOLDER/HARNESS/. */
#include "fuzz/seeds/seeds.h"
#include "fuzz/support/harness.h"
#include "tests/support/toolchain.h"

#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zstd.h>

static const char *folder;

void save_seed(const char *harnesses, struct bytes *seed)
{
	static unsigned number;

	REQUIRE(!seed->failed, "out of memory");
	number++;
	for (int length; *harnesses; harnesses += length + (harnesses[length] == ' ')) {
		char path[PATH_MAX];
		FILE *file;

		length = (int)strcspn(harnesses, " ");
		snprintf(path, sizeof(path), "%s/%.*s", folder, length, harnesses);
		mkdir(path, 0777);
		snprintf(path, sizeof(path), "%s/%.*s/%03u", folder, length, harnesses, number);
		file = fopen(path, "wb");
		REQUIRE(file, "cannot write %s", path);
		REQUIRE(fwrite(seed->items, seed->count, 1, file) == 1, "cannot write %s", path);
		REQUIRE_OK(fclose(file));
	}
	ARRAY_FREE(seed);
}

void put_file(struct bytes *seed, const char *name, const void *data, size_t size)
{
	put_string(seed, PART_MARK);
	put_string(seed, name);
	put_string(seed, "\n");
	bytes_put(seed, data, size);
}

void put_scratch_file(struct bytes *seed, const char *name)
{
	struct bytes file = bytes_of_file(scratch_path(name));

	put_file(seed, name, file.items, file.count);
	ARRAY_FREE(&file);
}

struct bytes compress_bytes(const uint8_t *bytes, size_t size)
{
	struct bytes packed = { 0 };

	REQUIRE(ARRAY_RESERVE(&packed, ZSTD_compressBound(size)), "out of memory");
	packed.count = ZSTD_compress(packed.items, packed.capacity, bytes, size, 1);
	REQUIRE(!ZSTD_isError(packed.count), "cannot compress");
	return packed;
}

int main(int argc, char **argv)
{
	if (argc != 2) {
		fprintf(stderr, "usage: %s FOLDER\n", argv[0]);
		return 2;
	}
	folder = argv[1];
	mkdir(folder, 0777);
	make_trace_seeds();
	make_elf_seeds();
	make_perf_seeds();
	make_record_seeds();
	make_saved_seeds();
	make_snapshot_seeds();
	make_spec_seeds();
	return 0;
}
