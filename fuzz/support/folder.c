#include "fuzz/support/folder.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
	MAX_FILES = 16,
	MAX_NAME = 80,
};

static char *folder;
static ARRAY(char *) made; /* files and folders, in the order of their making */

static void empty_folder(void)
{
	while (made.count) {
		char *path = made.items[--made.count];

		CHECK_OK(remove(path));
		free(path);
	}
}

static void remove_folder(void)
{
	empty_folder();
	rmdir(folder);
}

const char *folder_path(void)
{
	if (!folder) {
		const char *parent = getenv("TMPDIR");

		CHECK(asprintf(&folder, "%s/tracewalk-fuzz.XXXXXX", parent ? parent : "/tmp") > 0);
		CHECK(mkdtemp(folder));
		atexit(remove_folder);
	}
	return folder;
}

static void remember(const char *path)
{
	char *copy = strdup(path);

	CHECK(copy && ARRAY_PUSH(&made, copy));
}

static void write_all(int fd, struct reader bytes)
{
	CHECK(pwrite(fd, bytes.data, bytes.size, 0) == (ssize_t)bytes.size);
}

static void add_file(const char *name, size_t length, struct reader content)
{
	char path[PATH_MAX];
	int fd;

	snprintf(path, sizeof(path), "%s/%.*s", folder_path(), (int)length, name);
	for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/'));
	     *slash++ = '/') {
		*slash = '\0';
		if (!mkdir(path, 0700))
			remember(path);
	}
	fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	if (fd < 0)
		return;
	remember(path);
	write_all(fd, content);
	close(fd);
}

const char *folder_fill(const char *first_name, struct reader input)
{
	empty_folder();
	add_file(first_name, strlen(first_name), next_part(&input));
	CHECK(made.count == 1);
	while (reader_left(&input) && made.count < MAX_FILES) {
		struct reader part = next_part(&input);
		const uint8_t *end = memchr(part.data, '\n', MIN(part.size, MAX_NAME));
		size_t length = end ? (size_t)(end - part.data) : 0;

		reader_bytes(&part, length + 1);
		if (length && !memmem(part.data, length, "..", 2))
			add_file((const char *)part.data, length, rest_of(&part));
	}
	return made.items[0];
}

int memory_file(struct reader bytes)
{
	static int fd = -1;

	if (fd < 0)
		fd = memfd_create("input", MFD_CLOEXEC);
	CHECK_OK(ftruncate(fd, (off_t)bytes.size));
	write_all(fd, bytes);
	CHECK_OK(lseek(fd, 0, SEEK_SET));
	return fd;
}
