#include "decoder/core/losses.h"

#include "image/binary.h"

static const char *const names[] = {
	[TW_LOSS_TRUNCATED_FILE] = "truncated_file",
	[TW_LOSS_MALFORMED_FILE] = "malformed_file",
	[TW_LOSS_RECORDS] = "lost_records",
	[TW_LOSS_BUFFER_FULL] = "buffer_full",
	[TW_LOSS_MISSING_TRACE] = "missing_trace",
	[TW_LOSS_UNSUPPORTED] = "unsupported",
	[TW_LOSS_FRAMING] = "framing",
	[TW_LOSS_UNSYNCED] = "unsynced",
	[TW_LOSS_OVERFLOW] = "overflow",
	[TW_LOSS_BAD_PACKET] = "bad_packet",
	[TW_LOSS_BAD_FLOW] = "bad_flow",
	[TW_LOSS_NO_MAPPING] = "no_mapping",
	[TW_LOSS_NO_IMAGE] = "no_image",
	[TW_LOSS_WRONG_BUILD_ID] = "wrong_build_id",
	[TW_LOSS_IMPOSSIBLE_ATOM] = "impossible_atom",
	[TW_LOSS_WRONG_IMAGE] = "wrong_image",
	[TW_LOSS_AMBIGUOUS] = "ambiguous",
	[TW_LOSS_OTHER] = "other",
};

const char *tw_loss_name(enum tw_loss_reason reason)
{
	return (size_t)reason < ARRAY_SIZE(names) ? names[reason] : "unknown";
}

const struct tw_loss *tw_losses_get(const struct tw_losses *losses, size_t index)
{
	return index < losses->entries.count ? &losses->entries.items[index] : NULL;
}

/* Several binaries can have one path, as a snapshot's regions of one file do. They are one here. */
static struct string_key key_of(const struct tw_loss *loss)
{
	struct string_key path = string_key(path_or_empty(loss->binary));
	struct string_key detail = string_key(loss->detail ? loss->detail : "");

	return (struct string_key){ path.a + detail.b + loss->reason,
				    path.b + detail.a + loss->inherited };
}

static uint64_t *index_of(struct tw_losses *losses, const struct tw_loss *loss)
{
	struct string_key key = key_of(loss);

	return table_put(&losses->index, key.a, key.b);
}

bool losses_have(const struct tw_losses *losses, const struct tw_loss *loss)
{
	struct string_key key = key_of(loss);

	return table_find(&losses->index, key.a, key.b);
}

static int compare_places(const struct tw_loss *a, const struct tw_loss *b)
{
	if (a->run != b->run)
		return COMPARE(a->run, b->run);
	if (a->offset != b->offset)
		return COMPARE(a->offset, b->offset);
	return COMPARE(a->address, b->address);
}

static void free_entry(const struct tw_loss *entry)
{
	binary_release(entry->binary);
	free((char *)entry->detail);
	free((char *)entry->buffer);
}

/* Makes entry a copy of loss that owns what it points to. */
static enum tw_status replace_entry(struct tw_loss *entry, const struct tw_loss *loss)
{
	struct tw_loss copy = *loss;

	copy.binary = loss->binary ? binary_retain(loss->binary) : NULL;
	copy.detail = loss->detail ? strdup(loss->detail) : NULL;
	copy.buffer = loss->buffer ? strdup(loss->buffer) : NULL;
	if ((loss->detail && !copy.detail) || (loss->buffer && !copy.buffer)) {
		free_entry(&copy);
		return TW_ENOMEM;
	}
	free_entry(entry);
	*entry = copy;
	return TW_OK;
}

enum tw_status losses_add(struct tw_losses *losses, const struct tw_loss *loss)
{
	uint64_t *index = index_of(losses, loss);

	if (!index || !ARRAY_RESERVE(&losses->entries, 1))
		return TW_ENOMEM;
	if (!*index) {
		struct tw_loss fresh = { 0 };

		TRY(replace_entry(&fresh, loss));
		losses->entries.items[losses->entries.count++] = fresh;
		*index = losses->entries.count;
		return TW_OK;
	}

	struct tw_loss *entry = &losses->entries.items[*index - 1];
	uint64_t count = add_saturating(entry->count, loss->count);
	uint64_t bytes = add_saturating(entry->bytes, loss->bytes);

	if (compare_places(loss, entry) < 0)
		TRY(replace_entry(entry, loss));
	entry->count = count;
	entry->bytes = bytes;
	return TW_OK;
}

enum tw_status losses_add_all(struct tw_losses *losses, const struct tw_losses *more)
{
	losses->samples += more->samples;
	ARRAY_FOR(loss, &more->entries)
		TRY(losses_add(losses, loss));
	return TW_OK;
}

static int compare_entries(const void *left, const void *right)
{
	const struct tw_loss *a = left;
	const struct tw_loss *b = right;
	int order = strcmp(path_or_empty(a->binary), path_or_empty(b->binary));

	if (a->reason != b->reason)
		return COMPARE(a->reason, b->reason);
	if (!order)
		order = strcmp(a->detail ? a->detail : "", b->detail ? b->detail : "");
	return order ? order : COMPARE(a->inherited, b->inherited);
}

void losses_sort(struct tw_losses *losses)
{
	ARRAY_SORT(&losses->entries, compare_entries);
	/* Every key is there already, so no look-up allocates or fails. */
	for (size_t i = 0; i < losses->entries.count; i++)
		*index_of(losses, &losses->entries.items[i]) = i + 1;
}

/* All that a saved file keeps of a loss. */
static struct tw_loss inherited(const struct tw_loss *loss)
{
	return (struct tw_loss){ .reason = loss->reason,
				 .count = loss->count,
				 .bytes = loss->bytes,
				 .binary = *path_or_empty(loss->binary) ? loss->binary : NULL,
				 .detail = loss->detail && *loss->detail ? loss->detail : NULL,
				 .inherited = true };
}

static enum tw_status inherit(struct tw_losses *kept, struct tw_losses *all,
			      const struct tw_losses *more)
{
	size_t subjects[LOSS_REASON_COUNT] = { 0 };

	ARRAY_FOR(loss, &more->entries) {
		struct tw_loss copy = inherited(loss);

		TRY(losses_add(all, &copy));
	}
	losses_sort(all);
	ARRAY_FOR(loss, &all->entries) {
		struct tw_loss copy = *loss;

		if ((copy.binary || copy.detail) &&
		    ++subjects[copy.reason] > MAX_INHERITED_SUBJECTS) {
			copy.binary = NULL;
			copy.detail = NULL;
		}
		TRY(losses_add(kept, &copy));
	}
	losses_sort(kept);
	return TW_OK;
}

enum tw_status losses_inherit(struct tw_losses *kept, const struct tw_losses *more)
{
	struct tw_losses all = *kept;
	enum tw_status status;

	*kept = (struct tw_losses){ 0 };
	status = inherit(kept, &all, more);
	losses_free(&all);
	return status;
}

void losses_free(struct tw_losses *losses)
{
	ARRAY_FOR(entry, &losses->entries)
		free_entry(entry);
	ARRAY_FREE(&losses->entries);
	table_free(&losses->index);
}
