#include "analysis/source/paths.h"

#include <stdio.h>

/* By the text alone: the files may be on another machine. */
static void tidy(char *path)
{
	bool absolute = *path == '/';
	char *root = path + absolute;
	char *floor = root; /* what lies before this cannot be undone by ".." */
	char *end = root;

	for (const char *part = root; *part; part += strspn(part, "/")) {
		size_t length = strcspn(part, "/");
		bool up = length == 2 && !strncmp(part, "..", 2);

		if (up && end > floor) {
			while (end > floor && *--end != '/')
				;
		} else if (length && (length != 1 || *part != '.') && !(up && absolute)) {
			if (end > root)
				*end++ = '/';
			memmove(end, part, length);
			end += length;
			floor = up ? end : floor;
		}
		part += length;
	}
	*end = '\0';
}

/* libdw has put the folder before some names already. That shows only if it is relative. */
static bool lacks_folder(const char *folder, const char *name)
{
	size_t length = folder ? strlen(folder) : 0;

	return length && *name != '/' &&
	       (strncmp(name, folder, length) != 0 || name[length] != '/');
}

const char *source_paths_add(struct string_set *paths, const char *folder, const char *name)
{
	bool joined = lacks_folder(folder, name);
	char *path;

	if (asprintf(&path, "%s%s%s", joined ? folder : "", joined ? "/" : "", name) < 0)
		return NULL;
	tidy(path);
	return string_set_take(paths, path);
}
