#include "cli/input_files.h"

#include "base/store.h"
#include "base/table.h"
#include "cli/messages.h"

#include <dirent.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct table files; /* by device and inode, so that no link hides one */
static bool is_incomplete;

void store_opened(const struct stat *file)
{
	int error = errno; /* memory_ran_out() may be watching it */

	pthread_mutex_lock(&lock);
	is_incomplete |= !table_put(&files, file->st_dev, file->st_ino);
	pthread_mutex_unlock(&lock);
	errno = error;
}

/* Not all of them are read, but none can be made again. */
static void add_kcore_files(const char *capture)
{
	char path[PATH_MAX + sizeof("/kcore_dir")];
	const struct dirent *entry;
	struct stat file;

	snprintf(path, sizeof(path), "%s/kcore_dir", capture);

	DIR *folder = opendir(path);

	if (!folder) {
		is_incomplete |= errno == ENOMEM;
		return;
	}
	while ((entry = readdir(folder)))
		if (fstatat(dirfd(folder), entry->d_name, &file, 0) == 0)
			store_opened(&file);
	closedir(folder);
}

void input_files_add(const char *path)
{
	struct stat file;

	if (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &file) : stat(path, &file))
		return;
	if (S_ISDIR(file.st_mode))
		add_kcore_files(path);
	else
		store_opened(&file);
}

bool input_files_spare(const struct stat *file, const char *name)
{
	if (table_find(&files, file->st_dev, file->st_ino))
		return REFUSE("%s is part of the input; give -o another name", name);
	return !is_incomplete || REFUSE("out of memory");
}

void input_files_free(void)
{
	table_free(&files);
}
