/* The layouts are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "image/archive.h"

enum {
	LOCAL_MAGIC = 0x04034b50,
	LOCAL_NAME_LENGTH_AT = 26,
	ENTRY_MAGIC = 0x02014b50,
	END_MAGIC = 0x06054b50,
	END_DIRECTORY_AT = 16,
	END_SIZE = 22, /* a comment of up to 64 KiB follows */
	METHOD_STORED = 0,
};

struct entry {
	struct text_line name;
	uint32_t size;
	uint32_t local_header;
	uint16_t method;
};

bool is_archive(const struct code_file *file)
{
	return file->size >= END_SIZE && code_file_fetch(file, 0, sizeof(uint32_t)) &&
	       load_le32(file->bytes) == LOCAL_MAGIC;
}

/* The offset of the central directory; the file's size if there is none. */
static size_t find_directory(const struct code_file *file)
{
	size_t last = file->size - END_SIZE;

	code_file_fetch(file, last - MIN(last, UINT16_MAX), UINT64_MAX);
	for (size_t comment = 0; comment <= MIN(last, UINT16_MAX); comment++)
		if (load_le32(file->bytes + last - comment) == END_MAGIC)
			return load_le32(file->bytes + last - comment + END_DIRECTORY_AT);
	return file->size;
}

static bool read_entry(struct reader *zip, struct entry *entry)
{
	size_t name_length;
	size_t trailer_length;

	if (reader_u32(zip) != ENTRY_MAGIC)
		return false;
	reader_bytes(zip, 6); /* versions and flags */
	entry->method = reader_u16(zip);
	reader_bytes(zip, 8); /* time and checksum */
	entry->size = reader_u32(zip);
	reader_u32(zip); /* the size when unpacked */
	name_length = reader_u16(zip);
	trailer_length = reader_u16(zip);
	trailer_length += reader_u16(zip);
	reader_bytes(zip, 8); /* disk and attributes */
	entry->local_header = reader_u32(zip);
	entry->name = (struct text_line){ reader_bytes(zip, name_length), name_length };
	reader_bytes(zip, trailer_length);
	return !zip->failed;
}

static struct reader open_directory(const struct code_file *file)
{
	struct reader zip = reader_of(file->bytes, file->size);

	reader_seek(&zip, find_directory(file));
	code_file_fetch(file, zip.at, UINT64_MAX);
	return zip;
}

/* Where an entry's bytes begin. False unless they are stored whole. */
static bool find_bytes(const struct code_file *file, const struct entry *entry, uint64_t *offset)
{
	struct reader zip = reader_of(file->bytes, file->size);
	size_t skipped;

	reader_seek(&zip, (uint64_t)entry->local_header + LOCAL_NAME_LENGTH_AT);
	code_file_fetch(file, zip.at, 2 * sizeof(uint16_t));
	skipped = reader_u16(&zip);
	skipped += reader_u16(&zip);
	reader_bytes(&zip, skipped);
	*offset = zip.at;
	return entry->method == METHOD_STORED && !zip.failed && entry->size <= reader_left(&zip);
}

enum tw_status archive_select(struct code_file *file, const char *path, const char *member,
			      struct tw_error *error)
{
	struct reader zip = open_directory(file);
	struct entry entry;
	uint64_t offset;

	do {
		if (!read_entry(&zip, &entry))
			return FAIL(error, TW_EFORMAT, "%s: it does not hold %s", path, member);
	} while (!lines_equal(entry.name, line_of_string(member)));
	if (!find_bytes(file, &entry, &offset))
		return FAIL(error, TW_EFORMAT, "%s: %s is compressed or cut short; unpack it", path,
			    member);
	file->bytes += offset;
	file->size = entry.size;
	return TW_OK;
}

bool archive_member_at(const struct code_file *file, uint64_t offset, struct archive_member *member)
{
	struct reader zip = open_directory(file);
	struct entry nearest = { 0 };

	for (struct entry entry; read_entry(&zip, &entry);)
		if (entry.local_header <= offset && entry.local_header >= nearest.local_header)
			nearest = entry;
	member->name = nearest.name;
	return nearest.size >= SELFMAG && find_bytes(file, &nearest, &member->offset) &&
	       offset - member->offset < nearest.size &&
	       code_file_fetch(file, member->offset, SELFMAG) &&
	       !memcmp(file->bytes + member->offset, ELFMAG, SELFMAG);
}
