#include "record/sysfs.h"

#include "base/status.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

bool sysfs_read(struct sysfs_text *line, const char *format, ...)
{
	FORMAT_INTO(path, PATH_MAX, format);
	FILE *file = fopen(path, "re");

	if (!file)
		return false;
	bool read = fgets(line->text, sizeof(line->text), file);

	fclose(file);
	if (read)
		line->text[strcspn(line->text, "\r\n")] = 0;
	return read;
}

bool sysfs_number(uint64_t *value, const char *format, ...)
{
	FORMAT_INTO(path, PATH_MAX, format);
	struct sysfs_text line;
	char *end;

	if (!sysfs_read(&line, "%s", path))
		return false;
	uint64_t number = strtoull(line.text, &end, 0);

	if (end == line.text)
		return false;
	*value = number;
	return true;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

bool sysfs_list(struct sysfs_folder *folder, const char *format, ...)
{
	FORMAT_INTO(path, PATH_MAX, format);

	*folder = (struct sysfs_folder){ 0 };
	int count = scandir(path, &folder->entries, is_visible, versionsort);

	folder->count = (size_t)MAX(count, 0);
	return count >= 0 || errno != ENOMEM;
}

void sysfs_folder_free(struct sysfs_folder *folder)
{
	for (size_t i = 0; i < folder->count; i++)
		free(folder->entries[i]);
	free(folder->entries);
}

static bool next_number(const char **text, uint32_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	unsigned long long value = strtoull(*text, &end, 10);

	*number = (uint32_t)value;
	*text = end;
	return value <= UINT16_MAX; /* far more than there are CPUs, or bits in a word */
}

bool next_number_range(const char **text, struct number_range *range)
{
	const char *at = *text;

	if (!next_number(&at, &range->first))
		return false;
	range->last = range->first;
	if (*at == '-' && (at++, !next_number(&at, &range->last) || range->last < range->first))
		return false;
	*text = at + (*at == ',');
	return true;
}
