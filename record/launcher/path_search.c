#include "record/launcher/path_search.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

bool try_file(char path[PATH_MAX], const char *folder, size_t length, const char *name)
{
	struct stat status;
	bool slash = length && *name != '/';

	return snprintf(path, PATH_MAX, "%.*s%s%s", (int)length, folder, slash ? "/" : "", name) <
		       PATH_MAX &&
	       stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool search_on(char path[PATH_MAX], const char *root, const char **folders, const char *name)
{
	char folder[PATH_MAX];

	while (*folders && **folders) {
		size_t length = strcspn(*folders, ":");
		int size = snprintf(folder, sizeof(folder), "%s%.*s", root, (int)length, *folders);

		*folders += length + ((*folders)[length] == ':');
		if (size < PATH_MAX && try_file(path, folder, strlen(folder), name) &&
		    access(path, X_OK) == 0)
			return true;
	}
	return false;
}
