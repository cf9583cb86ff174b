#include "decoder/stream/checkpoint.h"

#include <assert.h>

enum {
	SOURCE_HEADER_SIZE = sizeof(uint8_t) + sizeof(uint32_t)
};

static void save_source(struct bytes *saved, struct source *source,
			const struct source_decoder *decoder)
{
	size_t header = saved->count;

	bytes_put_le(saved, source->id, SOURCE_HEADER_SIZE);
	source_buffer_save(&source->buffer, saved);
	decoder->front_end->protocol->save(decoder->front_end, saved);
	follower_save(&decoder->follower, saved);
	if (!saved->failed)
		store_le(saved->items + header + sizeof(uint8_t),
			 saved->count - header - SOURCE_HEADER_SIZE, sizeof(uint32_t));
}

enum tw_status checkpoint_save(struct checkpoint *checkpoint, struct decoder *decoder,
			       struct id_set ids)
{
	struct deformatter *deformatter = &decoder->deformatter;

	assert(deformatter->input_at == deformatter->input_end);
	checkpoint->deformatter = deformatter->state;
	for (uint32_t i = 0; i < decoder->started; i++)
		if (id_set_has(ids, deformatter->sources[i].id))
			save_source(&checkpoint->sources, &deformatter->sources[i],
				    decoder->sources[i]);
	return checkpoint->sources.failed ? TW_ENOMEM : TW_OK;
}

static struct reader sources_of(const struct checkpoint *checkpoint)
{
	return reader_of(checkpoint->sources.items, checkpoint->sources.count);
}

/* Steps over a source, and gives its state. */
static struct reader next_source(struct reader *sources, uint8_t *id)
{
	*id = reader_u8(sources);
	return reader_part(sources, reader_u32(sources));
}

static void list_states(const struct checkpoint *checkpoint, struct reader states[TRACE_ID_COUNT])
{
	uint8_t id;

	for (struct reader sources = sources_of(checkpoint); reader_left(&sources);) {
		struct reader state = next_source(&sources, &id);

		states[id] = state;
	}
}

static enum tw_status restore_source(struct decoder *decoder, uint8_t id, struct reader *saved)
{
	struct source *source = deformatter_source(&decoder->deformatter, id);

	TRY(decoder_start_sources(decoder));
	if (!source)
		return TW_OK;

	struct source_decoder *its = decoder->sources[source - decoder->deformatter.sources];

	source_buffer_restore(&source->buffer, saved);
	if (!its->front_end->protocol->restore(its->front_end, saved))
		return TW_ENOMEM;
	follower_restore(&its->follower, saved);
	return TW_OK;
}

/* The sources then take turns in the order of their IDs, in whatever order they were saved. */
enum tw_status checkpoint_restore(const struct checkpoint *checkpoint, struct decoder *decoder)
{
	struct reader states[TRACE_ID_COUNT] = { 0 };

	decoder->deformatter.state = checkpoint->deformatter;
	list_states(checkpoint, states);
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		if (states[id].size)
			TRY(restore_source(decoder, (uint8_t)id, &states[id]));
	return thread_context_status(&decoder->thread);
}

struct id_set checkpoint_differences(const struct checkpoint *a, const struct checkpoint *b)
{
	struct reader in_a[TRACE_ID_COUNT] = { 0 }, in_b[TRACE_ID_COUNT] = { 0 };
	struct id_set set = { 0 };

	if (memcmp(&a->deformatter, &b->deformatter, sizeof(a->deformatter)) != 0)
		return ALL_IDS;
	list_states(a, in_a);
	list_states(b, in_b);
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		if (in_a[id].size != in_b[id].size ||
		    (in_a[id].data && in_b[id].data &&
		     memcmp(in_a[id].data, in_b[id].data, in_a[id].size) != 0))
			id_set_add(&set, (uint8_t)id);
	return set;
}

void checkpoint_drop(struct checkpoint *checkpoint, struct id_set ids)
{
	size_t kept = 0;
	uint8_t id;

	for (struct reader sources = sources_of(checkpoint); reader_left(&sources);) {
		struct reader state = next_source(&sources, &id);

		if (id_set_has(ids, id))
			continue;
		memmove(checkpoint->sources.items + kept, state.data - SOURCE_HEADER_SIZE,
			SOURCE_HEADER_SIZE + state.size);
		kept += SOURCE_HEADER_SIZE + state.size;
	}
	checkpoint->sources.count = kept;
}
