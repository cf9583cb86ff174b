#include "decoder/stream/first_timestamp.h"

#include "decoder/stream/run_input.h"

enum {
	/* It comes soon, so little is read at a time. It is a whole number of frames. */
	READ_SIZE = 1024
};

struct finder {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the finder */
	uint64_t timestamp;
	bool found;
};

static void take(struct flow_sink *sink, struct follower *follower, const struct flow_op *op)
{
	struct finder *finder = (struct finder *)sink;

	(void)follower;
	if (op->kind == OP_TIMESTAMP && !finder->found) {
		finder->timestamp = op->value;
		finder->found = true;
	}
}

enum tw_status first_timestamp(struct decoder *decoder, const struct source *source,
			       uint64_t *timestamp)
{
	static const struct tw_decode_opts everything = { .size = sizeof(everything) };
	const struct run *run = decoder->deformatter.run;
	struct finder finder = { .sink = { take, .wants_timestamps = true } };
	struct id_set ids = { 0 };
	enum tw_status status = TW_END;

	if (!decoder->look_ahead)
		decoder->look_ahead =
			decoder_new(decoder->thread.capture, &everything, SINK_FLOW_OPS, 0);
	if (!decoder->look_ahead)
		return TW_ENOMEM;
	decoder->look_ahead->thread.flow_sink = &finder.sink;
	decoder->look_ahead->thread.date_run = NULL;
	decoder->look_ahead->deformatter.kinds = decoder->deformatter.kinds;
	id_set_add(&ids, source->id);
	decoder_start(decoder->look_ahead, run, run->info.offset, ids);
	for (uint64_t at = run->info.offset; status == TW_END && !finder.found && at < run_end(run);
	     at += READ_SIZE)
		status =
			decoder_drain_until(decoder->look_ahead, MIN(at + READ_SIZE, run_end(run)));
	*timestamp = finder.timestamp;
	return status == TW_END ? TW_OK : status;
}
