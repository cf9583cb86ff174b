#include "decoder/stream/foreign_ids.h"

#include "decoder/stream/run_input.h"

enum {
	SAMPLE_SIZE = 64 * 1024
};

static bool was_switched_to(const struct tw_capture *capture, int32_t tid)
{
	ARRAY_FOR(change, &capture->switches)
		if (change->tid == tid || change->previous_tid == tid)
			return true;
	return false;
}

struct finder {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the finder */
	bool is_done;
	bool found;
};

static void take(struct flow_sink *sink, struct follower *follower, const struct flow_op *op)
{
	struct finder *finder = (struct finder *)sink;

	if (op->kind != OP_CONTEXT || finder->is_done)
		return;

	struct attribution_query query = follower_attribution_query(follower);

	if (!query.is_user || query.traced_tid <= 0 ||
	    spaces_thread(query.capture->spaces, query.traced_tid, query.span.to))
		return;
	finder->is_done = true;
	finder->found = !was_switched_to(query.capture, query.traced_tid);
}

enum tw_status find_foreign_ids(struct tw_capture *capture)
{
	static const struct tw_decode_opts everything = { .size = sizeof(everything) };
	struct finder finder = { .sink.take = take };
	enum tw_status status = TW_END;
	uint64_t left = SAMPLE_SIZE;

	if (!capture->has_all_switches || !capture->switches.count)
		return TW_OK;

	struct decoder *decoder = decoder_new(capture, &everything, SINK_FLOW_OPS, 0);

	if (!decoder)
		return TW_ENOMEM;
	decoder->thread.flow_sink = &finder.sink;
	decoder->thread.date_run = NULL;
	for (size_t i = 0; i < capture->runs.count && left && status == TW_END; i++) {
		const struct run *run = &capture->runs.items[i];
		uint64_t size = MIN(run->info.size, left);

		if (run->one_thread || !deformatter_wants(capture, &everything, TRACE_FLOW, run))
			continue;
		decoder_start(decoder, run, run->info.offset, ALL_IDS);
		status = decoder_drain_until(decoder, run->info.offset + size);
		left -= size;
	}
	decoder_free(decoder);
	capture->has_foreign_ids = finder.found;
	return status == TW_END ? TW_OK : status;
}
