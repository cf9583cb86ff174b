#include "decoder/history/reader.h"

#include "decoder/history/skim.h"

#define REST_BYTE   GENMASK(7, 0)
#define REST_OFFSET GENMASK(63, 8)

/* Elements made at a time: few enough to stay in the cache. */
enum {
	BATCH_SIZE = 128
};

enum tw_status reader_init(struct reader *reader, const struct tw_capture *capture,
			   const struct tw_decode_opts *opts, uint32_t step_size)
{
	reader->step_size = step_size;
	demux_init(&reader->demux, capture, opts);
	return workspace_init(&reader->workspace, capture, opts);
}

void reader_free(struct reader *reader)
{
	for (uint32_t i = 0; i < reader->demux.lanes_made; i++)
		flow_free(&reader->flows[i]);
	workspace_free(&reader->workspace);
	demux_free(&reader->demux);
}

static void start_at(struct reader *reader, const struct run *run, uint64_t offset)
{
	demux_start(&reader->demux, run, offset);
	reader->demux.limit = offset;
	reader->flows_started = 0;
}

void reader_start(struct reader *reader, const struct run *run)
{
	start_at(reader, run, run->info.offset);
}

static void start_flows(struct reader *reader)
{
	for (uint32_t i = reader->flows_started; i < reader->demux.source_count; i++)
		flow_start(&reader->flows[i], &reader->workspace, reader->demux.run,
			   reader->demux.sources[i].unit);
	reader->flows_started = reader->demux.source_count;
}

enum tw_status reader_resume(struct reader *reader, const struct run *run, const struct unit *unit,
			     uint64_t offset, const struct checkpoint *checkpoint)
{
	uint8_t id = run->info.framing == TW_FRAMING_NONE ? TRACE_ID_NONE : unit->info.trace_id;

	start_at(reader, run, offset);
	for (unsigned other = 0; other < TRACE_ID_COUNT; other++)
		if (other != id)
			demux_ignore(&reader->demux, (uint8_t)other);
	if (checkpoint)
		reader->demux.state = checkpoint->demux;
	if (!checkpoint || !checkpoint->has_source)
		return TW_OK;

	struct source *source = demux_source(&reader->demux, id);
	struct lane_rest rest = { .size = checkpoint->rest_size };

	if (!source)
		return TW_ENOMEM;
	for (size_t i = 0; i < rest.size; i++) {
		rest.bytes[i] = FIELD_GET(REST_BYTE, checkpoint->rest[i]);
		rest.offsets[i] = FIELD_GET(REST_OFFSET, checkpoint->rest[i]);
	}
	lane_restore(&source->lane, &rest);
	start_flows(reader);
	return flow_restore(&reader->flows[0], &checkpoint->flow);
}

enum tw_status reader_step(struct reader *reader)
{
	struct demux *demux = &reader->demux;
	uint64_t left = demux->run->info.offset + demux->run->info.size - demux->offset;

	/* A break in the framing ends a step early. */
	if (demux->offset == demux->limit)
		demux->limit += MIN(left, reader->step_size);
	TRY(demux_fill(demux));
	start_flows(reader);
	return TW_OK;
}

/* Are the elements from this one on only such as skimming could have stood for? */
static bool are_plain(const struct workspace *workspace, size_t from)
{
	for (size_t i = from; i < workspace->elements.count; i++)
		if (!is_plain(&workspace->elements.items[i]))
			return false;
	return true;
}

bool reader_decode(struct reader *reader, uint32_t source, uint64_t *skimmed)
{
	const struct demux *demux = &reader->demux;
	struct lane *lane = &reader->demux.sources[source].lane;
	struct flow *flow = &reader->flows[source];
	bool final = demux_is_final(demux);

	reader->workspace.elements.count = 0;
	if (demux->sources[source].unit->info.skipped)
		lane->at = lane->size;
	for (size_t count = 0;; count = reader->workspace.elements.count) {
		if (skimmed)
			*skimmed += skim_atoms(flow, lane);
		if (!flow_step(flow, lane, final))
			break;
		if (reader->workspace.elements.count >= BATCH_SIZE ||
		    (skimmed && !are_plain(&reader->workspace, count)))
			return true;
	}
	if (final)
		flow_finish(flow);
	if (demux->stop == DEMUX_BREAK)
		follower_emit_gap(&flow->follower, demux->loss.offset,
				  &(struct tw_gap){ .reason = TW_LOSS_FRAMING,
						    .detail = demux->loss.detail });
	return false;
}

struct checkpoint *checkpoint_before_source(const struct demux_state *state)
{
	struct checkpoint *checkpoint = calloc(1, sizeof(*checkpoint));

	if (checkpoint)
		checkpoint->demux = *state;
	return checkpoint;
}

struct checkpoint *checkpoint_of_source(struct reader *reader, uint32_t source)
{
	struct checkpoint *checkpoint;
	struct lane_rest rest;

	lane_save(&reader->demux.sources[source].lane, &rest);
	checkpoint = calloc(1, sizeof(*checkpoint) + rest.size * sizeof(*checkpoint->rest));
	if (!checkpoint)
		return NULL;
	checkpoint->demux = reader->demux.state;
	checkpoint->has_source = true;
	checkpoint->rest_size = (uint8_t)rest.size;
	for (size_t i = 0; i < rest.size; i++)
		checkpoint->rest[i] = FIELD_PREP(REST_BYTE, rest.bytes[i]) |
				      FIELD_PREP(REST_OFFSET, rest.offsets[i]);
	if (flow_save(&reader->flows[source], &checkpoint->flow) == TW_OK)
		return checkpoint;
	checkpoint_free(checkpoint);
	return NULL;
}

size_t checkpoint_size(const struct checkpoint *checkpoint)
{
	if (!checkpoint)
		return 0;
	return sizeof(*checkpoint) + checkpoint->rest_size * sizeof(*checkpoint->rest) +
	       checkpoint->flow.items.capacity * sizeof(struct item);
}

void checkpoint_free(struct checkpoint *checkpoint)
{
	if (checkpoint)
		saved_flow_free(&checkpoint->flow);
	free(checkpoint);
}
