#include "image/jitdump.h"

#include "base/store.h"
#include "base/table.h"

#include <inttypes.h>

enum {
	MAGIC = 0x4a695444,
	HEADER_SIZE = 40,
	LAST_VERSION = 2,
	FLAG_ARCH_TIMESTAMP = 1,
	RECORD_HEADER_SIZE = 16,
	RECORD_LOAD = 0,
	RECORD_MOVE = 1,
	CODE_ALIGNMENT = 16,
	MAX_SIZE_GIB = 4, /* a day of a busy JIT gives some hundreds of MiB */
};

struct parser {
	struct jitdump *dump;
	struct store file;
	struct bytes buffer;
	struct table loads; /* a pid and a code index to 1 + an index into the dump's */
	uint64_t at;
	bool big_endian;
};

/* The next bytes, which last until the next call. Returns TW_EFORMAT if the file ends first. */
static enum tw_status peek(struct parser *parser, uint64_t size, struct reader *bytes)
{
	if (add_saturating(parser->at, size) > parser->file.size)
		return TW_EFORMAT;
	if (!ARRAY_RESERVE(&parser->buffer, size))
		return TW_ENOMEM;
	*bytes = (struct reader){ .data = parser->buffer.items,
				  .size = (size_t)size,
				  .big_endian = parser->big_endian };
	return store_read(&parser->file, parser->at, parser->buffer.items, bytes->size);
}

static enum tw_status read_header(struct parser *parser)
{
	struct reader header;

	TRY(peek(parser, HEADER_SIZE, &header));

	uint32_t magic = reader_u32(&header);

	parser->big_endian = header.big_endian = magic == __builtin_bswap32(MAGIC);

	uint32_t version = reader_u32(&header);
	uint32_t size = reader_u32(&header);

	if ((magic != MAGIC && !header.big_endian) || version > LAST_VERSION || size < HEADER_SIZE)
		return TW_EFORMAT;
	reader_u64(&header); /* the machine, and padding */
	parser->dump->pid = (int32_t)reader_u32(&header);
	parser->dump->created = reader_u64(&header);
	parser->dump->has_counter_times = reader_u64(&header) & FLAG_ARCH_TIMESTAMP;
	parser->at = size;
	return TW_OK;
}

static enum tw_status take_load(struct parser *parser, struct reader body, struct jit_load load)
{
	struct jitdump *dump = parser->dump;

	load.address = reader_u64(&body);
	load.size = reader_u64(&body);

	uint64_t index = reader_u64(&body);
	struct text_line name = line_of_string(reader_string(&body));

	if (body.failed || load.size > reader_left(&body))
		return TW_EFORMAT;
	if (!load.size)
		return TW_OK;
	bytes_put_zeros(&dump->code, (size_t)((load.address - dump->code.count) % CODE_ALIGNMENT));
	load.offset = dump->code.count;
	/* Some compilers pad the name, so the code is what the record ends in. */
	bytes_put(&dump->code, body.data + (body.size - load.size), (size_t)load.size);
	if (dump->code.failed || !ARRAY_PUSH(&dump->loads, load) ||
	    !table_set(&parser->loads, (uint32_t)load.pid, index, dump->loads.count))
		return TW_ENOMEM;
	return symbol_list_add(&dump->symbols, name, load.offset, load.size);
}

static enum tw_status take_move(struct parser *parser, struct reader body, struct jit_load load)
{
	reader_u64(&body); /* the old address */
	load.address = reader_u64(&body);
	reader_u64(&body); /* the size, which cannot change */

	const uint64_t *number = table_find(&parser->loads, (uint32_t)load.pid, reader_u64(&body));

	if (body.failed)
		return TW_EFORMAT;
	if (!number)
		return TW_OK;
	load.offset = parser->dump->loads.items[*number - 1].offset;
	load.size = parser->dump->loads.items[*number - 1].size;
	return ARRAY_PUSH(&parser->dump->loads, load) ? TW_OK : TW_ENOMEM;
}

static enum tw_status read_record(struct parser *parser)
{
	struct jit_load load = { 0 };
	struct reader record;

	TRY(peek(parser, RECORD_HEADER_SIZE, &record));

	uint32_t kind = reader_u32(&record);
	uint32_t size = reader_u32(&record);

	load.time = reader_u64(&record);
	if (size < RECORD_HEADER_SIZE || size > parser->file.size - parser->at)
		return TW_EFORMAT;
	if (kind == RECORD_LOAD || kind == RECORD_MOVE) {
		TRY(peek(parser, size, &record));
		reader_seek(&record, RECORD_HEADER_SIZE);
		load.pid = (int32_t)reader_u32(&record);
		reader_u32(&record); /* the thread */
		reader_u64(&record); /* the address again */
		TRY((kind == RECORD_LOAD ? take_load : take_move)(parser, record, load));
	}
	parser->at += size;
	return TW_OK;
}

static enum tw_status parse(struct parser *parser, const char *path, struct tw_error *error)
{
	if (parser->file.size > (uint64_t)MAX_SIZE_GIB << 30)
		return FAIL(error, TW_ELIMIT,
			    "%s: is past the limit of %d GiB; record a shorter run", path,
			    MAX_SIZE_GIB);

	enum tw_status status = read_header(parser);

	if (status == TW_EFORMAT)
		return FAIL(error, status, "%s: is no jitdump of version 1 or 2; copy it again",
			    path);
	while (status == TW_OK && parser->at < parser->file.size)
		status = read_record(parser);
	if (status == TW_OK)
		return status;
	return FAIL(error, status,
		    "%s: the record at offset 0x%" PRIx64 " is cut or damaged, so later functions "
		    "are unknown; let the program exit, and copy it again",
		    path, parser->at);
}

enum tw_status jitdump_read(struct jitdump *dump, const char *path, struct tw_error *error)
{
	struct parser parser = { .dump = dump };

	TRY(store_open(&parser.file, path, error));

	enum tw_status status = parse(&parser, path, error);

	store_close(&parser.file);
	ARRAY_FREE(&parser.buffer);
	table_free(&parser.loads);
	return status;
}

void jitdump_free(struct jitdump *dump)
{
	ARRAY_FREE(&dump->loads);
	ARRAY_FREE(&dump->code);
	symbol_list_free(&dump->symbols);
}
