/* The layouts are those of PKWARE's APPNOTE.TXT, section 4.3. */
#include "image/archive.h"

#include "base/reader.h"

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
	struct reader name;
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
	entry->name = reader_part(zip, name_length);
	reader_bytes(zip, trailer_length);
	return !zip->failed;
}

enum tw_status archive_select(struct code_file *file, const char *path, const char *member,
			      struct tw_error *error)
{
	struct reader zip = reader_of(file->bytes, file->size);
	struct entry entry;
	size_t skipped;

	reader_seek(&zip, find_directory(file));
	code_file_fetch(file, zip.at, UINT64_MAX);
	do {
		if (!read_entry(&zip, &entry))
			return FAIL(error, TW_EFORMAT, "%s: it does not hold %s", path, member);
	} while (entry.name.size != strlen(member) ||
		 memcmp(entry.name.data, member, entry.name.size) != 0);
	reader_seek(&zip, (uint64_t)entry.local_header + LOCAL_NAME_LENGTH_AT);
	code_file_fetch(file, zip.at, 2 * sizeof(uint16_t));
	skipped = reader_u16(&zip);
	skipped += reader_u16(&zip);
	reader_bytes(&zip, skipped);
	if (entry.method != METHOD_STORED || zip.failed || entry.size > reader_left(&zip))
		return FAIL(error, TW_EFORMAT, "%s: %s is compressed or cut short; unpack it", path,
			    member);
	file->bytes += zip.at;
	file->size = entry.size;
	return TW_OK;
}
