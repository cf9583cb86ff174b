#include "tests/support/test.h"

#include "base/array.h"

#include <ftw.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[] = "/tmp/tracewalk-test.XXXXXX";
static ARRAY(char *) paths;
static pid_t owner;

/* SplitMix64. */
uint64_t random_next(struct random *random)
{
	uint64_t value = random->state += 0x9e3779b97f4a7c15;

	value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
	value = (value ^ value >> 27) * 0x94d049bb133111eb;
	return value ^ value >> 31;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
	(void)status, (void)type, (void)walk;
	return remove(path);
}

static void remove_scratch(void)
{
	if (getpid() == owner)
		nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
	char *path;

	if (!owner) {
		REQUIRE(mkdtemp(folder), "cannot make %s", folder);
		owner = getpid();
		atexit(remove_scratch);
	}
	REQUIRE(asprintf(&path, "%s/%s", folder, name) >= 0, "out of memory");
	REQUIRE(ARRAY_PUSH(&paths, path), "out of memory");
	return path;
}

const char *scratch_file(const char *name, const void *data, size_t size)
{
	char *path = (char *)scratch_path(name);
	FILE *file;

	for (char *slash = path + sizeof(folder); (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		mkdir(path, 0700);
	}
	file = fopen(path, "wb");
	REQUIRE(file, "cannot write %s", path);
	REQUIRE(!size || fwrite(data, size, 1, file) == 1, "cannot write %s", path);
	REQUIRE_OK(fclose(file));
	return path;
}
