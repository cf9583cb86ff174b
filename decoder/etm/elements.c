/* The public iterator of elements. */
#include "decoder/etm/flow.h"
#include "decoder/frames/turns.h"

/* Elements made at a time: enough to spread the cost of asking, and few enough to stay cached. */
enum {
	BATCH_SIZE = 128
};

struct tw_elements {
	size_t next; /* an index into the workspace's elements */
	struct workspace workspace;
	struct turns turns;
	struct flow flows[TRACE_ID_COUNT];
};

static const char *const names[] = {
	[TW_ELEMENT_RANGE] = "range",
	[TW_ELEMENT_TARGET] = "target",
	[TW_ELEMENT_UNKNOWN_PATH] = "unknown_path",
	[TW_ELEMENT_EXCEPTION] = "exception",
	[TW_ELEMENT_EXCEPTION_RETURN] = "exception_return",
	[TW_ELEMENT_CONTEXT] = "context",
	[TW_ELEMENT_SYNC] = "sync",
	[TW_ELEMENT_TRACE_ON] = "trace_on",
	[TW_ELEMENT_TIMESTAMP] = "timestamp",
	[TW_ELEMENT_TIMESTAMP_MARKER] = "timestamp_marker",
	[TW_ELEMENT_CYCLE_COUNT] = "cycle_count",
	[TW_ELEMENT_EVENT] = "event",
	[TW_ELEMENT_INSTRUMENTATION] = "instrumentation",
	[TW_ELEMENT_TRANSACTION] = "transaction",
	[TW_ELEMENT_DISCARD] = "discard",
	[TW_ELEMENT_GAP] = "gap",
};

const char *tw_element_name(enum tw_element_kind kind)
{
	return (size_t)kind < ARRAY_SIZE(names) ? names[kind] : "unknown";
}

enum tw_status tw_elements_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			       struct tw_elements **elements)
{
	struct tw_elements *fresh = calloc(1, sizeof(*fresh));
	enum tw_status status = fresh ? turns_init(&fresh->turns, capture, opts) : TW_ENOMEM;

	if (status == TW_OK)
		status = workspace_init(&fresh->workspace, capture, &fresh->turns.opts);
	if (status == TW_OK)
		*elements = fresh;
	else
		tw_elements_free(fresh);
	return status;
}

void tw_elements_free(struct tw_elements *elements)
{
	if (!elements)
		return;
	for (uint32_t i = 0; i < elements->turns.demux.lanes_made; i++)
		flow_free(&elements->flows[i]);
	workspace_free(&elements->workspace);
	turns_free(&elements->turns);
	free(elements);
}

const struct tw_losses *tw_elements_losses(struct tw_elements *elements)
{
	losses_sort(&elements->turns.losses);
	return &elements->turns.losses;
}

static void read_packets(struct tw_elements *elements)
{
	struct turns *turns = &elements->turns;
	struct source *source = turns_source(turns);
	struct flow *flow = &elements->flows[turns->source];
	bool final = demux_is_final(&turns->demux);
	bool may_hurry = !turns->demux.capture->tuning.general_path;

	if (source->unit->info.skipped)
		source->lane.at = source->lane.size;
	for (;;) {
		if (may_hurry)
			flow_hurry(flow, &source->lane, turns->until, BATCH_SIZE);
		if (elements->workspace.elements.count >= BATCH_SIZE || !turns_go_on(turns))
			return;
		if (!flow_step(flow, &source->lane, final))
			turns_wait(turns);
	}
}

static void finish_flow(struct flow *flow, const struct demux *demux)
{
	flow_finish(flow);
	if (demux->stop == DEMUX_BREAK)
		follower_emit_gap(&flow->follower, demux->loss.offset,
				  &(struct tw_gap){ .reason = TW_LOSS_FRAMING,
						    .detail = demux->loss.detail });
}

static enum tw_status take_turn(struct tw_elements *elements)
{
	struct turns *turns = &elements->turns;
	enum turn turn;

	TRY(turns_next(turns, &turn));
	if (turn == TURN_READ)
		read_packets(elements);
	else if (turn == TURN_START)
		flow_start(&elements->flows[turns->source], &elements->workspace, turns->demux.run,
			   turns_source(turns)->unit);
	else
		finish_flow(&elements->flows[turns->source], &turns->demux);
	return workspace_status(&elements->workspace);
}

static NEVER_INLINE enum tw_status make_batch(struct tw_elements *elements)
{
	elements->next = elements->workspace.elements.count = 0;
	while (!elements->workspace.elements.count)
		TRY(take_turn(elements));
	return TW_OK;
}

static NEVER_INLINE enum tw_status note_gap(struct tw_elements *elements,
					    const struct tw_element *element)
{
	struct tw_loss loss = loss_of_gap(element);

	/* A break in the framing is a gap for each source, and has been counted once. */
	return loss.reason == TW_LOSS_FRAMING ? TW_OK : losses_add(&elements->turns.losses, &loss);
}

enum tw_status tw_elements_next(struct tw_elements *elements, const struct tw_element **element)
{
	if (UNLIKELY(elements->next == elements->workspace.elements.count))
		TRY(make_batch(elements));
	*element = &elements->workspace.elements.items[elements->next++];
	return UNLIKELY((*element)->kind == TW_ELEMENT_GAP) ? note_gap(elements, *element) : TW_OK;
}
