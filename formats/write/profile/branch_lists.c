/* Writes the plain form, which every release of simpleperf reads. */
#include "formats/write/profile/branch_lists.h"
#include "base/utf8.h"

#include <branch_list.pb-c.h>
#include <errno.h>

struct binary_message {
	Tracewalk__ListBinary message;
	Tracewalk__ListKernel kernel;
	char build_id[RECORDED_ID_DIGITS + 1];
	char *mended_path; /* or NULL */
};

/* Messages name their parts by arrays of pointers, which are slices of these. Nothing moves. */
struct messages {
	ARRAY(struct binary_message) binaries;
	ARRAY(Tracewalk__ListStart) starts;
	ARRAY(Tracewalk__ListAtoms) lists;
	ARRAY(Tracewalk__ListEnding) endings;
	ARRAY(Tracewalk__ListLoss) losses;
	ARRAY(Tracewalk__ListBinary *) placed;
	ARRAY(Tracewalk__ListBinary *) unplaced;
	ARRAY(Tracewalk__ListLoss *) loss_pointers;
	Tracewalk__ListStart **start_pointers;
	Tracewalk__ListAtoms **list_pointers;
	Tracewalk__ListEnding **ending_pointers;
};

struct protobuf_stream {
	ProtobufCBuffer buffer; /* first: pointers to it are pointers to this */
	struct out *out;
};

static Tracewalk__ListBinary__Kind kind_of(const char *path)
{
	const char *extension = strstr(path, ".ko");

	if (strcmp(path, "[kernel.kallsyms]") == 0)
		return TRACEWALK__LIST_BINARY__KIND__KERNEL;
	return extension && (!extension[3] || extension[3] == '.')
		       ? TRACEWALK__LIST_BINARY__KIND__MODULE
		       : TRACEWALK__LIST_BINARY__KIND__ELF;
}

static ProtobufCBinaryData bytes_of(const char *text)
{
	return (ProtobufCBinaryData){ text ? strlen(text) : 0, (uint8_t *)text };
}

/* simpleperf's parser refuses a whole file for one string that is not UTF-8. */
static bool mend_path(struct binary_message *binary)
{
	if (is_utf8(binary->message.path))
		return true;
	binary->message.exact_path = bytes_of(binary->message.path);
	binary->message.path = binary->mended_path = strdup(binary->message.path);
	for (char *at = binary->mended_path; at && *at; at += character_at(at).size)
		if (character_at(at).code == NOT_UTF8)
			*at = '?';
	return binary->mended_path;
}

static bool add_binary(struct messages *messages, const struct list_binary *listed)
{
	struct binary_message *binary = &messages->binaries.items[messages->binaries.count++];
	Tracewalk__ListBinary *message = &binary->message;
	const char *build_id = tw_binary_build_id(listed->binary);

	*binary = (struct binary_message){ TRACEWALK__LIST_BINARY__INIT,
					   TRACEWALK__LIST_KERNEL__INIT, "", NULL };
	if (*build_id) {
		memset(binary->build_id, '0', RECORDED_ID_DIGITS);
		memcpy(binary->build_id, build_id, strnlen(build_id, RECORDED_ID_DIGITS));
	}
	binary->kernel.start = listed->kernel_start;
	message->path = (char *)tw_binary_path(listed->binary);
	message->build_id = binary->build_id;
	message->checksum = (char *)binary_checksum(listed->binary);
	message->starts = &messages->start_pointers[messages->starts.count];
	message->kind = listed->kernel_start ? TRACEWALK__LIST_BINARY__KIND__KERNEL
					     : kind_of(message->path);
	if (message->kind == TRACEWALK__LIST_BINARY__KIND__KERNEL)
		message->kernel = &binary->kernel;
	message->file_offsets = listed->base == BASE_FILE_OFFSET;
	message->kernel_head = listed->base == BASE_KERNEL_HEAD;
	return mend_path(binary) && (is_unplaced(listed) ? ARRAY_PUSH(&messages->unplaced, message)
							 : ARRAY_PUSH(&messages->placed, message));
}

static void add_start(struct messages *messages, uint64_t position)
{
	Tracewalk__ListStart *start = &messages->starts.items[messages->starts.count];

	messages->start_pointers[messages->starts.count++] = start;
	ARRAY_LAST(&messages->binaries)->message.n_starts++;
	tracewalk__list_start__init(start);
	start->address = position;
	start->lists = &messages->list_pointers[messages->lists.count];
}

static void add_list(struct messages *messages, const struct sorted_list *sorted)
{
	Tracewalk__ListAtoms *list = &messages->lists.items[messages->lists.count];

	messages->list_pointers[messages->lists.count++] = list;
	ARRAY_LAST(&messages->starts)->n_lists++;
	tracewalk__list_atoms__init(list);
	list->atoms.data = (uint8_t *)sorted->atoms;
	list->atoms.len = atom_bytes(sorted->list->atom_count);
	list->atom_count = sorted->list->atom_count;
	list->endings = &messages->ending_pointers[messages->endings.count];
}

/* Adds to the last list. */
static void add_ending(struct messages *messages, const struct branch_list *list)
{
	Tracewalk__ListAtoms *atoms = ARRAY_LAST(&messages->lists);
	Tracewalk__ListEnding *ending = &messages->endings.items[messages->endings.count];
	uint64_t count = MIN(list->count, UINT64_MAX - atoms->count);

	atoms->count += count;
	if (!list->exception_address && !list->target && !list->waypoint)
		return;
	messages->ending_pointers[messages->endings.count++] = ending;
	atoms->n_endings++;
	tracewalk__list_ending__init(ending);
	ending->count = count;
	ending->exception_address = list->exception_address;
	ending->target = list->target;
	ending->waypoint = list->waypoint;
	ending->waypoint_offset = list->waypoint_offset;
}

static bool has_same_atoms(const struct sorted_list *a, const struct sorted_list *b)
{
	return a->list->atom_count == b->list->atom_count &&
	       (!a->atoms || !memcmp(a->atoms, b->atoms, atom_bytes(a->list->atom_count)));
}

static bool make_messages(struct messages *messages, const struct tw_branch_lists *lists,
			  const struct sorted_list *sorted, size_t count)
{
	size_t binaries = MIN(count, lists->binaries.count) + 1;

	messages->start_pointers = calloc(count + 1, sizeof(Tracewalk__ListStart *));
	messages->list_pointers = calloc(count + 1, sizeof(Tracewalk__ListAtoms *));
	messages->ending_pointers = calloc(count + 1, sizeof(Tracewalk__ListEnding *));
	if (!messages->start_pointers || !messages->ending_pointers ||
	    !ARRAY_RESERVE(&messages->endings, count + 1) || !messages->list_pointers ||
	    !ARRAY_RESERVE(&messages->binaries, binaries) ||
	    !ARRAY_RESERVE(&messages->starts, count + 1) ||
	    !ARRAY_RESERVE(&messages->lists, count + 1))
		return false;
	for (size_t i = 0; i < count; i++) {
		const struct branch_list *list = sorted[i].list;
		bool new_binary = !i || sorted[i].rank != sorted[i - 1].rank;

		if (new_binary && !add_binary(messages, &lists->binaries.items[list->binary_index]))
			return false;

		bool new_start = new_binary || list->position != sorted[i - 1].list->position;

		if (new_start)
			add_start(messages, list->position);
		if (new_start || !has_same_atoms(&sorted[i - 1], &sorted[i]))
			add_list(messages, &sorted[i]);
		add_ending(messages, list);
	}
	return true;
}

static bool add_losses(struct messages *messages, const struct tw_losses *losses,
		       bool counted_elsewhere)
{
	ARRAY_FOR(loss, &losses->entries) {
		struct saved_loss saved = saved_loss_of(loss, counted_elsewhere);
		Tracewalk__ListLoss message = TRACEWALK__LIST_LOSS__INIT;

		message.reason = bytes_of(saved.reason);
		message.path = bytes_of(saved.path);
		message.detail = bytes_of(saved.detail);
		message.count = saved.count;
		message.size = saved.bytes;
		if (!ARRAY_PUSH(&messages->losses, message))
			return false;
	}
	ARRAY_FOR(message, &messages->losses)
		if (!ARRAY_PUSH(&messages->loss_pointers, message))
			return false;
	return true;
}

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *data)
{
	if (size)
		out_bytes(((struct protobuf_stream *)buffer)->out, data, size);
}

/* Fields are packed in the order of their numbers. Two messages in a row are read as one. */
static enum tw_status pack(struct out *out, const struct messages *messages)
{
	Tracewalk__ListFile head = TRACEWALK__LIST_FILE__INIT;
	Tracewalk__ListFile body = TRACEWALK__LIST_FILE__INIT;
	struct protobuf_stream stream = { { append }, out };

	head.magic = BRANCH_LIST_MAGIC;
	head.has_end = true;
	head.losses = messages->loss_pointers.items;
	head.n_losses = messages->loss_pointers.count;
	body.binaries = messages->placed.items;
	body.n_binaries = messages->placed.count;
	body.unplaced = messages->unplaced.items;
	body.n_unplaced = messages->unplaced.count;
	body.end = true;
	if (tracewalk__list_file__get_packed_size(&head) +
		    tracewalk__list_file__get_packed_size(&body) >
	    MAX_BRANCH_LIST_SIZE)
		return TW_ELIMIT;
	tracewalk__list_file__pack_to_buffer(&head, &stream.buffer);
	tracewalk__list_file__pack_to_buffer(&body, &stream.buffer);
	return TW_OK;
}

enum tw_status branch_list_write(struct out *out, const struct tw_branch_lists *lists,
				 const struct sorted_list *sorted, size_t count,
				 bool losses_counted_elsewhere)
{
	struct messages messages = { 0 };
	enum tw_status status = TW_ENOMEM;

	if (make_messages(&messages, lists, sorted, count) &&
	    add_losses(&messages, &lists->inherited, losses_counted_elsewhere))
		status = pack(out, &messages);
	ARRAY_FOR(binary, &messages.binaries)
		free(binary->mended_path);
	ARRAY_FREE(&messages.binaries);
	ARRAY_FREE(&messages.starts);
	ARRAY_FREE(&messages.lists);
	ARRAY_FREE(&messages.losses);
	ARRAY_FREE(&messages.placed);
	ARRAY_FREE(&messages.unplaced);
	ARRAY_FREE(&messages.loss_pointers);
	free(messages.start_pointers);
	free(messages.list_pointers);
	free(messages.ending_pointers);
	ARRAY_FREE(&messages.endings);
	return status;
}

enum tw_status tw_branch_lists_write(const struct tw_branch_lists *lists, int fd)
{
	struct sorted_list *sorted = lists_sort(lists);
	enum tw_status status;
	struct out out;

	out_to_fd(&out, fd);
	status = sorted ? branch_list_write(&out, lists, sorted, lists->all.count, false)
			: TW_ENOMEM;
	free(sorted);
	if (status != TW_OK || out_flush(&out))
		return status;
	errno = out.error;
	return TW_EIO;
}
