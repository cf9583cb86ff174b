/* Reads the plain form, the same under zstd, and the form in chunks. */
#include "analysis/branch_lists/saved_lists.h"
#include "base/reader.h"
#include "formats/read/input.h"

#include <branch_list.pb-c.h>
#include <inttypes.h>
#include <zstd.h>

#define PLAIN_MAGIC "\x0a\x18" BRANCH_LIST_MAGIC
#define ZSTD_MAGIC  "\x28\xb5\x2f\xfd"

#define BEGINS_WITH(data, size, magic) \
	((size) >= sizeof(magic) - 1 && memcmp(data, magic, sizeof(magic) - 1) == 0)

enum {
	CHUNKED_VERSION = 1,
	/* zstd gives nothing before a whole block is there. */
	ZSTD_HEAD_SIZE = 2 * ZSTD_BLOCKSIZE_MAX,
	MALLOC_OVERHEAD = 32,
	/* The wire types of protocol buffers that a file's own fields have. */
	WIRE_VARINT = 0,
	WIRE_BYTES = 2,
};

struct reading {
	const struct input *input;
	struct tw_capture *capture;
	struct tw_branch_lists *lists;
	ZSTD_DCtx *zstd;
	struct bytes plain;
	uint64_t stored; /* the size of the file */
	uint64_t spent;	 /* bytes of memory so far, which count as its expansion */
	enum tw_status refusal;
	uint64_t offset; /* of the message being read */
};

static enum tw_status fail_as_damaged(const struct reading *reading, const char *cause)
{
	return FAIL(reading->input->error, TW_EFORMAT,
		    "%s: the branch list at offset 0x%" PRIx64 " %s; copy or make it again",
		    reading->input->name, reading->offset, cause);
}

static enum tw_status fail_as_too_large(const struct input *input)
{
	return FAIL(input->error, TW_ELIMIT,
		    "%s: is past the limit of %d MiB for a branch list; make several smaller ones",
		    input->name, MAX_BRANCH_LIST_SIZE >> 20);
}

static enum tw_status spend(struct reading *reading, size_t size)
{
	reading->spent += size;
	return input_check_expansion(reading->input, reading->stored, reading->spent);
}

/* An empty message of two bytes unpacks to fifty times that. */
static void *allocate(void *context, size_t size)
{
	struct reading *reading = context;
	void *memory = NULL;

	reading->refusal = spend(reading, size + MALLOC_OVERHEAD);
	if (reading->refusal == TW_OK && !(memory = malloc(MAX(size, 1))))
		reading->refusal = TW_ENOMEM;
	return memory;
}

static void release(void *context, void *memory)
{
	(void)context;
	free(memory);
}

static enum tw_status take_list(struct reading *reading, const Tracewalk__ListAtoms *message,
				struct branch_list list)
{
	uint64_t rest = message->count;

	for (size_t i = 0; i < message->n_endings; i++) {
		const Tracewalk__ListEnding *ending = message->endings[i];
		struct branch_list part = list;

		if (ending->count > rest)
			return fail_as_damaged(reading,
					       "has a list that ends more often than it ran");
		if (ending->waypoint &&
		    (list.atom_count != 1 || ending->waypoint_offset % A64_SIZE))
			return fail_as_damaged(reading,
					       "has a waypoint that does not fit its list");
		part.count = ending->count;
		part.exception_address = ending->exception_address;
		part.target = ending->target;
		part.waypoint = ending->waypoint;
		part.waypoint_offset = ending->waypoint_offset;
		rest -= ending->count;
		TRY(lists_add(reading->lists, part, message->atoms.data));
	}
	list.count = rest;
	return lists_add(reading->lists, list, message->atoms.data);
}

static enum tw_status take_start(struct reading *reading, uint32_t listed,
				 const Tracewalk__ListStart *start)
{
	for (size_t i = 0; i < start->n_lists; i++) {
		const Tracewalk__ListAtoms *list = start->lists[i];

		if (list->atoms.len < atom_bytes(list->atom_count))
			return fail_as_damaged(reading, "counts more atoms than it holds");
		if (list->atom_count % 8)
			list->atoms.data[list->atom_count / 8] &=
				(uint8_t)(BIT(list->atom_count % 8) - 1);
		TRY(take_list(reading, list,
			      (struct branch_list){ .position = start->address,
						    .atom_count = list->atom_count,
						    .binary_index = listed }));
	}
	return TW_OK;
}

/* To be freed. NULL if memory ran out. */
static char *text_of(ProtobufCBinaryData bytes)
{
	return strndup(bytes.len ? (const char *)bytes.data : "", bytes.len);
}

static const struct tw_binary *binary_of(const struct reading *reading,
					 const Tracewalk__ListBinary *message)
{
	char *path = message->exact_path.len ? text_of(message->exact_path) : strdup(message->path);
	const struct tw_binary *binary =
		path ? input_saved_binary(reading->input, path,
					  *message->build_id ? message->build_id : NULL,
					  message->checksum)
		     : NULL;

	free(path);
	return binary;
}

static enum tw_status take_binary(struct reading *reading, const Tracewalk__ListBinary *message)
{
	struct list_binary listed = { .kernel_start =
					      message->kernel ? message->kernel->start : 0 };
	enum tw_status status;
	uint32_t index;

	if (!message->n_starts)
		return TW_OK;
	if (!is_build_id(message->build_id))
		return fail_as_damaged(reading, "has a build ID that is not hex");
	if (!is_checksum(message->checksum))
		return fail_as_damaged(reading, "has a checksum that is not 8 hex digits");
	if (listed.kernel_start)
		listed.base = message->kernel_head ? BASE_KERNEL_HEAD : BASE_KERNEL_CODE;
	else if (message->file_offsets)
		listed.base = BASE_FILE_OFFSET;
	TRY(spend(reading, SAVED_BINARY_COST));
	listed.binary = binary_of(reading, message);
	status = listed.binary ? lists_add_binary(reading->lists, &listed, &index) : TW_ENOMEM;
	binary_release(listed.binary);
	for (size_t i = 0; status == TW_OK && i < message->n_starts; i++)
		status = take_start(reading, index, message->starts[i]);
	return status;
}

static enum tw_status take_loss(struct reading *reading, const Tracewalk__ListLoss *message)
{
	TRY(spend(reading, SAVED_BINARY_COST));

	char *reason = text_of(message->reason);
	char *path = text_of(message->path);
	char *detail = text_of(message->detail);
	struct saved_loss loss = { reason, path, detail, message->count, message->size };
	enum tw_status status = reason && path && detail
					? input_saved_loss(reading->input, reading->capture, &loss)
					: TW_ENOMEM;

	reading->lists->may_pass_returns |=
		reason && !strcmp(reason, tw_loss_name(TW_LOSS_UNSUPPORTED));
	free(reason);
	free(path);
	free(detail);
	return status;
}

static enum tw_status take_fields(struct reading *reading, const Tracewalk__ListFile *file)
{
	for (size_t i = 0; i < file->n_losses; i++)
		TRY(take_loss(reading, file->losses[i]));
	for (size_t i = 0; i < file->n_binaries; i++)
		TRY(take_binary(reading, file->binaries[i]));
	for (size_t i = 0; i < file->n_unplaced; i++)
		TRY(take_binary(reading, file->unplaced[i]));
	return TW_OK;
}

/*
 * The size of a message without a last field that is cut. Anything else is the unpacker's to judge.
 */
static size_t size_before_cut(struct reader message)
{
	while (reader_left(&message)) {
		size_t start = message.at;
		uint64_t type = reader_varint(&message) & GENMASK(2, 0);
		uint64_t value = reader_varint(&message);

		if (type == WIRE_BYTES)
			reader_bytes(&message, value);
		else if (type != WIRE_VARINT)
			break;
		if (message.failed)
			return start;
	}
	return message.size;
}

static enum tw_status take_message(struct reading *reading, const uint8_t *data, size_t size)
{
	ProtobufCAllocator allocator = { allocate, release, reading };
	size_t whole = size_before_cut(reader_of(data, size));
	Tracewalk__ListFile *file = tracewalk__list_file__unpack(&allocator, whole, data);
	enum tw_status status;

	if (!file)
		return reading->refusal != TW_OK ? reading->refusal
						 : fail_as_damaged(reading, "is damaged");
	reading->lists->may_pass_returns |= !file->has_end;
	status = take_fields(reading, file);
	if (status == TW_OK && (whole < size || file->has_end != file->end))
		status = input_saved_cut(reading->capture, reading->offset);
	tracewalk__list_file__free_unpacked(file, &allocator);
	return status;
}

/* Files that cat has joined are taken one by one, since each may have been cut. */
static enum tw_status take_messages(struct reading *reading, const uint8_t *data, size_t size)
{
	for (size_t at = 0, end; at < size; at = end) {
		const uint8_t *next =
			memmem(data + at + 1, size - at - 1, PLAIN_MAGIC, strlen(PLAIN_MAGIC));

		end = next ? (size_t)(next - data) : size;
		TRY(take_message(reading, data + at, end - at));
	}
	return TW_OK;
}

static enum tw_status take_compressed(struct reading *reading, const uint8_t *data, size_t size)
{
	struct bytes *plain = &reading->plain;
	ZSTD_inBuffer in = { data, size, 0 };
	size_t wanted;

	plain->count = 0;
	do {
		if (!ARRAY_RESERVE(plain, ZSTD_BLOCKSIZE_MAX))
			return TW_ENOMEM;

		ZSTD_outBuffer out = { plain->items + plain->count, ZSTD_BLOCKSIZE_MAX, 0 };

		wanted = ZSTD_decompressStream(reading->zstd, &out, &in);
		if (ZSTD_isError(wanted) || (wanted && in.pos == in.size && out.pos < out.size))
			return fail_as_damaged(reading, "has zstd data that is cut or damaged");
		plain->count += out.pos;
		TRY(spend(reading, out.pos));
		if (plain->count > MAX_BRANCH_LIST_SIZE)
			return fail_as_too_large(reading->input);
	} while (wanted || in.pos < in.size);
	return take_messages(reading, plain->items, plain->count);
}

static enum tw_status take_chunks(struct reading *reading, struct reader file)
{
	reader_bytes(&file, strlen(BRANCH_LIST_MAGIC));

	uint32_t version = reader_u32(&file);
	uint8_t compressed = reader_u8(&file);

	if (!file.failed && version != CHUNKED_VERSION)
		return FAIL(reading->input->error, TW_EUNSUPPORTED,
			    "%s: is a branch list of version %" PRIu32 ", and this release reads "
			    "version %d; use a newer tracewalk",
			    reading->input->name, version, CHUNKED_VERSION);
	if (file.failed || compressed > 1)
		return fail_as_damaged(reading, "has a cut or damaged header");
	while (reader_left(&file)) {
		reading->offset = file.at;

		uint32_t size = reader_u32(&file);
		const uint8_t *chunk = reader_bytes(&file, size);

		if (file.failed)
			return input_saved_cut(reading->capture, reading->offset);
		if (size)
			TRY((compressed ? take_compressed : take_message)(reading, chunk, size));
	}
	return TW_OK;
}

static enum tw_status take_file(struct reading *reading, const uint8_t *data, size_t size)
{
	reading->lists = saved_lists_new(reading->capture);
	if (!reading->lists)
		return TW_ENOMEM;
	if (BEGINS_WITH(data, size, BRANCH_LIST_MAGIC))
		return take_chunks(reading, reader_of(data, size));
	if (BEGINS_WITH(data, size, ZSTD_MAGIC))
		return take_compressed(reading, data, size);
	if (BEGINS_WITH(data, size, PLAIN_MAGIC))
		return take_messages(reading, data, size);
	return fail_as_damaged(reading, "lacks its magic");
}

enum tw_status branch_list_read(const struct input *input, const struct bytes *file,
				struct tw_capture *capture)
{
	struct reading reading = {
		.input = input, .capture = capture, .zstd = ZSTD_createDCtx(), .stored = file->count
	};
	enum tw_status status =
		reading.zstd ? take_file(&reading, file->items, file->count) : TW_ENOMEM;

	ZSTD_freeDCtx(reading.zstd);
	ARRAY_FREE(&reading.plain);
	return status == TW_OK ? lists_open_sites(reading.lists) : status;
}

/* Reads the start of the input. */
static enum tw_status load(const struct input *input, size_t size, struct bytes *bytes)
{
	if (!ARRAY_RESERVE(bytes, size))
		return TW_ENOMEM;
	bytes->count = size;
	return store_read(&input->store, 0, bytes->items, size);
}

static bool unpacks_to_magic(const struct input *input)
{
	ZSTD_DCtx *zstd = ZSTD_createDCtx();
	uint8_t magic[sizeof(PLAIN_MAGIC)];
	ZSTD_outBuffer out = { magic, sizeof(magic), 0 };
	struct bytes head = { 0 };

	if (zstd && load(input, (size_t)MIN(input->store.size, ZSTD_HEAD_SIZE), &head) == TW_OK)
		ZSTD_decompressStream(zstd, &out, &(ZSTD_inBuffer){ head.items, head.count, 0 });
	ARRAY_FREE(&head);
	ZSTD_freeDCtx(zstd);
	return BEGINS_WITH(magic, out.pos, PLAIN_MAGIC);
}

static bool recognises(const struct input *input)
{
	return BEGINS_WITH(input->head, input->head_size, PLAIN_MAGIC) ||
	       BEGINS_WITH(input->head, input->head_size, BRANCH_LIST_MAGIC) ||
	       (BEGINS_WITH(input->head, input->head_size, ZSTD_MAGIC) && unpacks_to_magic(input));
}

static enum tw_status read_file(const struct input *input, struct tw_capture *capture)
{
	struct bytes file = { 0 };
	enum tw_status status = input->store.size > MAX_BRANCH_LIST_SIZE
					? fail_as_too_large(input)
					: load(input, (size_t)input->store.size, &file);

	capture->format = "branch list";
	if (status == TW_OK)
		status = branch_list_read(input, &file, capture);
	ARRAY_FREE(&file);
	return status;
}

const struct input_reader branch_list_reader = { .recognises = recognises,
						 .read = read_file,
						 .maps_code_files = true };
