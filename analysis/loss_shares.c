/* The counters never see an atom that their caches know, so a pass of its own counts them. */
#include "analysis/loss_shares.h"

#include "decoder/stream/run_input.h"
#include "decoder/stream/sharding.h"

enum {
	MAX_EXACT_SIZE = 2 << 20,
	WINDOW_SIZE = 8 << 10, /* twice the usual distance between sync points */
	WINDOW_COUNT = 128,
};

/* One source's part. */
struct measured_source {
	struct follower follower;
	const char *cause; /* the path that the latest gap was for; NULL: it was not for code */
	bool has_started;
};

struct measuring {
	struct flow_sink sink; /* first: a pointer to it is a pointer to the whole */
	struct loss_shares *shares;
	struct decoder *decoder;
	struct thread_context thread; /* that of our followers */
	struct measured_source sources[TRACE_ID_COUNT];
};

static void charge(struct measuring *measuring, struct table *table, const char *path,
		   uint64_t atoms)
{
	struct string_key key = string_key(path);

	if (!table_add(table, key.a, key.b, atoms))
		measuring->thread.status = TW_ENOMEM;
}

static void note_gap(struct measured_source *source, const struct tw_gap *gap)
{
	if (gap->binary || gap->reason == TW_LOSS_NO_MAPPING)
		source->cause = path_or_empty(gap->binary);
	/* That is a later cost of the same code. */
	else if (gap->detail != return_stack_was_lost)
		source->cause = NULL;
}

static void take(struct flow_sink *sink, struct follower *model, const struct flow_op *op)
{
	struct measuring *measuring = (struct measuring *)sink;
	struct measured_source *source = &measuring->sources[measuring->decoder->current];
	const struct tw_binary *last = NULL;
	uint64_t followed = 0;

	if (!source->has_started) {
		*source = (struct measured_source){ .has_started = true };
		follower_start(&source->follower, &measuring->thread, model->run, model->unit,
			       model->config);
		follower_set_timestamp(&source->follower, model->state.timestamp);
	}
	measuring->thread.elements.count = 0;
	follow_op(&source->follower, op);
	ARRAY_FOR(element, &measuring->thread.elements) {
		if (element->info.kind == TW_ELEMENT_GAP)
			note_gap(source, &element->info.gap);
		if (element->info.kind == TW_ELEMENT_RANGE && element->info.range.waypoint) {
			last = element->info.range.binary;
			followed++;
		}
	}
	if (op->kind != OP_ATOMS || !source->follower.wanted)
		return;
	measuring->shares->atoms += op->count;
	/* The atoms of one op seldom lie in two binaries. */
	if (last)
		charge(measuring, &measuring->shares->followed, path_or_empty(last), followed);
	if (source->cause && followed < op->count)
		charge(measuring, &measuring->shares->lost, source->cause, op->count - followed);
}

static enum tw_status measure_part(struct measuring *measuring, const struct run *run,
				   uint64_t from, uint64_t to)
{
	enum tw_status status;

	for (size_t i = 0; i < TRACE_ID_COUNT; i++)
		measuring->sources[i].has_started = false;
	TRY(decoder_start_within(measuring->decoder, run,
				 run->info.offset + from / FRAME_SIZE * FRAME_SIZE));
	status = decoder_drain_until(measuring->decoder, run->info.offset + to);
	return status < TW_OK ? status : thread_context_status(&measuring->thread);
}

/* The windows lie as if the runs were joined. */
static enum tw_status measure_windows(struct measuring *measuring, uint64_t total)
{
	const struct thread_context *thread = &measuring->thread;
	const uint64_t size = measuring->shares->is_estimate ? WINDOW_SIZE : total;
	const uint64_t stride = MAX(total / WINDOW_COUNT, size);
	uint64_t window = (stride - size) / 2, start = 0;

	ARRAY_FOR(run, &thread->capture->runs) {
		if (!deformatter_wants(thread->capture, thread->opts, TRACE_FLOW, run))
			continue;

		const uint64_t end = start + run->info.size;

		for (; window < end; window += stride) {
			TRY(measure_part(measuring, run, MAX(window, start) - start,
					 MIN(window + size, end) - start));
			if (window + size > end)
				break;
		}
		start = end;
	}
	return TW_OK;
}

enum tw_status loss_shares_measure(struct loss_shares *shares, const struct tw_capture *capture,
				   const struct tw_decode_opts *opts)
{
	const uint64_t total = selected_trace_size(capture, opts, TRACE_FLOW);

	if (!total)
		return TW_OK;

	struct measuring *measuring = calloc(1, sizeof(*measuring));

	if (!measuring)
		return TW_ENOMEM;
	shares->is_estimate = total > MAX_EXACT_SIZE;
	measuring->sink = (struct flow_sink){ take, sink_take_segments_as_ops, false };
	measuring->shares = shares;
	measuring->decoder = decoder_new(capture, opts, SINK_FLOW_OPS, 0);

	enum tw_status status =
		measuring->decoder
			? thread_context_init(&measuring->thread, capture, opts, SINK_ELEMENTS, 0)
			: TW_ENOMEM;

	if (status == TW_OK) {
		measuring->decoder->thread.flow_sink = &measuring->sink;
		measuring->thread.date_run = measuring->decoder->thread.date_run;
		status = measure_windows(measuring, total);
	}
	thread_context_free(&measuring->thread);
	decoder_free(measuring->decoder);
	free(measuring);
	return status;
}

static uint64_t atoms_in(const struct table *table, const struct tw_binary *binary)
{
	struct string_key key = string_key(path_or_empty(binary));
	const uint64_t *sum = table_find(table, key.a, key.b);

	return sum ? *sum : 0;
}

uint64_t loss_shares_atoms(const struct loss_shares *shares, const struct tw_loss *loss)
{
	/* What was followed through another build has been dropped. */
	return atoms_in(&shares->lost, loss->binary) +
	       (loss->reason == TW_LOSS_WRONG_IMAGE ? atoms_in(&shares->followed, loss->binary)
						    : 0);
}

void loss_shares_free(struct loss_shares *shares)
{
	table_free(&shares->lost);
	table_free(&shares->followed);
}
