/*
 * The file is cut into windows, and each source gives a piece from its first A-sync in a window.
 * So a setting shows even if only the end of the trace needs it, and a large file costs little.
 */
#include "formats/read/raw/sample.h"

enum {
	PIECE_SIZE = 3 << 10,
	FIRST_PIECE_SIZE = 8 << 10, /* there may be no second A-sync */
	LAST_WINDOW_SIZE = 8 << 10, /* it is taken whole */
	WHOLE_FILE_SIZE = 96 << 10, /* likewise, for a file up to this size */
	MIN_WINDOWS = 16,
	MIN_PIECES = 4, /* that a source gives, however many others there are */
	MAX_WINDOWS = 256,
	BYTES_PER_WINDOW = 1 << 20,
	/* How far into a window the A-sync of a source is waited for, once it has given a piece. */
	MAX_WAIT = 128 << 10,
	READ_SIZE = 4 << 10,
	CENSUS_READ_SIZE = 32 << 10,
};

struct sampler {
	const struct store *store;
	struct layout layout;
	struct survey survey;
	uint32_t scale; /* of the sizes of pieces */
	uint32_t windows;
	uint8_t first_id;
	uint8_t last_id;
	bool is_census;
	uint64_t at;	   /* where the survey stands */
	uint64_t next;	   /* where the next window begins */
	uint64_t searched; /* bytes read so far */
};

static uint32_t count_synced(const struct sampler *sampler)
{
	uint32_t count = 0;

	for (unsigned id = sampler->first_id; id <= sampler->last_id; id++)
		count += sampler->survey.sources[id].synced;
	return count;
}

/* The last window is large enough for each source to have its share. */
static uint64_t end_of_window(const struct sampler *sampler, uint32_t window)
{
	struct layout layout = sampler->layout;
	uint64_t size = layout.end - layout.start;

	if (window + 1 == sampler->windows)
		return layout.end;

	uint64_t last = MIN((uint64_t)LAST_WINDOW_SIZE * MAX(count_synced(sampler), 1), size);
	uint64_t end = MIN(size / (sampler->windows - 1) * (window + 1), size - last);

	return MAX(layout.start + end / DSTREAM_BLOCK_SIZE * DSTREAM_BLOCK_SIZE, sampler->next);
}

/* Many sources share the windows, so that the work does not grow with their number. */
static void give_room(struct sampler *sampler, uint32_t window)
{
	uint32_t later = sampler->windows - 1 - window;
	uint32_t stride = MAX(MIN(count_synced(sampler), sampler->windows / MIN_PIECES), 1);

	for (unsigned id = sampler->first_id; id <= sampler->last_id; id++) {
		struct survey_source *source = &sampler->survey.sources[id];

		/* It has no A-sync of the kind that a piece begins with. */
		if (id_set_has(sampler->layout.etm3x_ids, (uint8_t)id))
			source->wants_only_head = true;
		else if (!later)
			source->room = WHOLE_FILE_SIZE * sampler->scale;
		else if (!source->synced)
			source->room = FIRST_PIECE_SIZE * sampler->scale;
		else if (later % stride == 0)
			source->room = MAX(source->room, PIECE_SIZE * sampler->scale);
	}
}

/* Does a source still want bytes of this window? */
static bool is_wanted(struct sampler *sampler, uint64_t waited)
{
	bool wanted = false;

	for (unsigned id = sampler->first_id; id <= sampler->last_id; id++) {
		struct survey_source *source = &sampler->survey.sources[id];

		if (waited >= MAX_WAIT && source->synced && !source->keeping)
			source->room = 0;
		wanted |= source->synced && source->room;
	}
	if (wanted || sampler->is_census)
		return true;
	if (!count_synced(sampler))
		return sampler->searched < (uint64_t)MAX_SEARCH_MIB << 20;
	/* A source that has not shown yet may be just ahead. */
	return sampler->first_id != sampler->last_id && waited < MAX_WAIT;
}

static enum tw_status read_window(struct sampler *sampler, uint32_t window)
{
	uint64_t start = sampler->next;
	uint64_t end = end_of_window(sampler, window);
	uint8_t bytes[CENSUS_READ_SIZE];

	if (sampler->at != start)
		survey_break(&sampler->survey);
	sampler->next = end;
	give_room(sampler, window);
	for (sampler->at = start; sampler->at < end && is_wanted(sampler, sampler->at - start);) {
		size_t size = (size_t)MIN(sampler->is_census ? CENSUS_READ_SIZE : READ_SIZE,
					  end - sampler->at);

		TRY(store_read(sampler->store, sampler->at, bytes, size));
		survey_feed(&sampler->survey, bytes, size);
		sampler->at += size;
		sampler->searched += size;
	}
	return TW_OK;
}

enum tw_status samples_take(struct samples *samples, const struct store *store,
			    struct layout layout, uint8_t only_id, enum sample_scale scale)
{
	uint64_t size = layout.end - layout.start;
	bool is_whole = size <= (uint64_t)WHOLE_FILE_SIZE * scale;
	bool wants_all = layout.framing != TW_FRAMING_NONE && !only_id;
	uint8_t lone_id = layout.framing == TW_FRAMING_NONE ? TRACE_ID_NONE : only_id;
	struct sampler sampler = {
		.store = store,
		.layout = layout,
		.survey = { .framing = layout.framing,
			    .samples = samples->of,
			    .heads = samples->heads },
		.scale = scale,
		.windows = is_whole ? 1
				    : (uint32_t)MIN(MAX(size / BYTES_PER_WINDOW, MIN_WINDOWS),
						    MAX_WINDOWS),
		.first_id = wants_all ? TRACE_ID_NONE + 1 : lone_id,
		.last_id = wants_all ? TRACE_ID_LAST : lone_id,
		.is_census = wants_all && size <= (uint64_t)MAX_CENSUS_MIB << 20,
		.at = layout.start,
		.next = layout.start,
	};

	samples->may_lack_sources = wants_all && !sampler.is_census;
	for (uint32_t window = 0; window < sampler.windows; window++)
		TRY(read_window(&sampler, window));
	for (unsigned id = sampler.first_id; id <= sampler.last_id; id++) {
		samples->of[id].is_whole = is_whole;
		if (samples->of[id].bytes.failed)
			return TW_ENOMEM;
	}
	return TW_OK;
}

void samples_free(struct samples *samples)
{
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++) {
		ARRAY_FREE(&samples->of[id].bytes);
		ARRAY_FREE(&samples->of[id].starts);
		ARRAY_FREE(&samples->heads[id]);
	}
}
