#include "decoder/stream/decoder.h"

#include "decoder/stream/dating.h"
#include "decoder/stream/first_timestamp.h"
#include "decoder/stream/live_forms.h"

struct decoder *decoder_new(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			    enum sink sink, uint64_t trace_size)
{
	struct decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder)
		return NULL;
	deformatter_init(&decoder->deformatter, capture, opts, trace_kinds_of(sink));
	decoder->thread.date_run = sink == SINK_SAMPLES ? NULL : date_run;
	if (thread_context_init(&decoder->thread, capture, opts, sink, trace_size) != TW_OK) {
		decoder_free(decoder);
		return NULL;
	}
	if (sink == SINK_ELEMENTS || sink == SINK_COUNTS || sink == SINK_TOTALS)
		decoder->thread.status = decide_live_forms(capture);
	return decoder;
}

static void free_front_end(struct source_decoder *source)
{
	if (source->front_end && source->front_end->protocol->release)
		source->front_end->protocol->release(source->front_end);
	free(source->front_end);
	source->front_end = NULL;
}

/* NOLINTNEXTLINE(misc-no-recursion): the decoder that looks ahead has none of its own. */
void decoder_free(struct decoder *decoder)
{
	if (!decoder)
		return;
	for (size_t i = 0; i < TRACE_ID_COUNT && decoder->sources[i]; i++) {
		free_front_end(decoder->sources[i]);
		free(decoder->sources[i]);
	}
	decoder_free(decoder->look_ahead);
	deformatter_free(&decoder->deformatter);
	thread_context_free(&decoder->thread);
	free(decoder);
}

void decoder_start(struct decoder *decoder, const struct run *run, uint64_t offset,
		   struct id_set ids)
{
	deformatter_start(&decoder->deformatter, run, offset, ids);
	decoder->current = decoder->started = decoder->placed = decoder->finished = 0;
	decoder->is_ending = false;
}

/* Puts a source in the state before any sync point. */
static void restart(struct decoder *decoder, uint32_t number, uint64_t offset, uint64_t timestamp)
{
	const struct unit *unit = decoder->deformatter.sources[number].unit;
	struct source_decoder *source = decoder->sources[number];

	follower_start(&source->follower, &decoder->thread, decoder->deformatter.run, unit,
		       unit->protocol->flow_config ? unit->protocol->flow_config(&unit->info)
						   : (struct flow_config){ 0 });
	follower_set_timestamp(&source->follower, timestamp);
	source->follower.offset = offset;
	unit->protocol->start(source->front_end, &source->follower);
	source->is_waiting = false;
}

/* They are kept from run to run. False if memory ran out. */
static bool make_source(struct source_decoder **place, const struct protocol *protocol)
{
	if (!*place && !(*place = calloc(1, sizeof(**place))))
		return false;

	struct source_decoder *source = *place;

	if (source->front_end && source->front_end->protocol == protocol)
		return true;
	free_front_end(source);
	source->front_end = calloc(1, protocol->size);
	if (source->front_end)
		source->front_end->protocol = protocol;
	return source->front_end;
}

enum tw_status decoder_start_sources(struct decoder *decoder)
{
	const struct deformatter *deformatter = &decoder->deformatter;

	for (; decoder->started < deformatter->source_count; decoder->started++) {
		const struct source *source = &deformatter->sources[decoder->started];
		uint64_t timestamp = 0;

		if (!make_source(&decoder->sources[decoder->started], source->unit->protocol))
			return TW_ENOMEM;
		if (decoder->thread.opts->filters & TW_FILTER_TIME &&
		    source->unit->protocol->kind != TRACE_SAMPLES)
			TRY(first_timestamp(decoder, source, &timestamp));
		restart(decoder, decoder->started, deformatter->origin, timestamp);
	}
	return deformatter->status;
}

static void wake_sources(struct decoder *decoder)
{
	for (uint32_t i = 0; i < decoder->started; i++)
		decoder->sources[i]->is_waiting = false;
	decoder->current = decoder->placed = decoder->finished = 0;
}

void decoder_push(struct decoder *decoder, uint32_t size)
{
	deformatter_push(&decoder->deformatter, size);
	wake_sources(decoder);
}

void decoder_end(struct decoder *decoder)
{
	decoder->is_ending = true;
	wake_sources(decoder);
}

void decoder_break(struct decoder *decoder)
{
	deformatter_break(&decoder->deformatter);
	wake_sources(decoder);
}

void decoder_forget_code(struct decoder *decoder)
{
	if (thread_context_forget_code(&decoder->thread) != TW_OK) {
		decoder->deformatter.status = TW_ENOMEM;
		return;
	}
	for (uint32_t i = 0; i < TRACE_ID_COUNT && decoder->sources[i]; i++) {
		struct front_end *front_end = decoder->sources[i]->front_end;

		if (i < decoder->started)
			follower_look_up_again(&decoder->sources[i]->follower);
		if (front_end && front_end->protocol->forget_code)
			front_end->protocol->forget_code(front_end);
	}
}

static bool has_bytes(const struct decoder *decoder, uint32_t number)
{
	const struct source_buffer *buffer = &decoder->deformatter.sources[number].buffer;

	return buffer->at < buffer->size && !decoder->sources[number]->is_waiting;
}

/* UINT64_MAX if it has none to take. */
static uint64_t next_offset_of(struct decoder *decoder, uint32_t number)
{
	struct source_buffer *buffer = &decoder->deformatter.sources[number].buffer;

	return has_bytes(decoder, number) ? source_buffer_offset(buffer, buffer->at) : UINT64_MAX;
}

/* Chooses the source with the earliest byte, up to where another's comes first. */
static bool choose_by_offset(struct decoder *decoder, struct source_turn *turn)
{
	uint64_t *offsets = decoder->next_offsets;
	uint64_t first = UINT64_MAX, second = UINT64_MAX;
	uint32_t chosen = 0;

	if (decoder->current < decoder->placed)
		offsets[decoder->current] = next_offset_of(decoder, decoder->current);
	for (; decoder->placed < decoder->started; decoder->placed++)
		offsets[decoder->placed] = next_offset_of(decoder, decoder->placed);
	for (uint32_t i = 0; i < decoder->started; i++) {
		second = MIN(second, MAX(offsets[i], first));
		chosen = offsets[i] < first ? i : chosen;
		first = MIN(first, offsets[i]);
	}
	if (first == UINT64_MAX)
		return false;
	decoder->current = chosen;
	turn->buffer = &decoder->deformatter.sources[chosen].buffer;
	/* Offsets within a frame from a port are only near, and two can be equal. */
	turn->end = second == UINT64_MAX ? turn->buffer->size
					 : source_buffer_index(turn->buffer, second + 1);
	return true;
}

static bool choose_next(struct decoder *decoder, struct source_turn *turn)
{
	for (uint32_t i = decoder->current; i < decoder->started; i++) {
		if (has_bytes(decoder, i)) {
			decoder->current = i;
			turn->buffer = &decoder->deformatter.sources[i].buffer;
			turn->end = turn->buffer->size;
			return true;
		}
	}
	return false;
}

/* A batch of segments has one attribution. */
static void end_turn_at_change(const struct run *run, struct source_turn *turn)
{
	size_t next = run_change_at(run, source_buffer_offset(turn->buffer, turn->buffer->at)) + 1;

	if (next < run->changes.count)
		turn->end = MIN(turn->end,
				source_buffer_index(turn->buffer, run->changes.items[next].offset));
}

static void finish_source(struct decoder *decoder)
{
	const struct deformatter *deformatter = &decoder->deformatter;
	struct source_decoder *source = decoder->sources[decoder->current = decoder->finished++];

	if (source->front_end->protocol->finish)
		source->front_end->protocol->finish(source->front_end);
	follow_op(&source->follower,
		  &(struct flow_op){ .kind = OP_END, .offset = source->follower.offset });
	if (!deformatter->is_broken)
		return;
	restart(decoder, decoder->current, deformatter->break_offset,
		source->follower.state.timestamp);
	follow_op(&source->follower, &(struct flow_op){ .kind = OP_GAP,
							.offset = deformatter->break_offset,
							.value = deformatter->break_reason,
							.detail = deformatter->break_detail });
}

enum tw_status decoder_next_turn(struct decoder *decoder, struct source_turn *turn)
{
	struct deformatter *deformatter = &decoder->deformatter;

	TRY(decoder_start_sources(decoder));
	*turn = (struct source_turn){ .final = deformatter->is_broken || decoder->is_ending };
	if (decoder->merges_by_offset ? choose_by_offset(decoder, turn)
				      : choose_next(decoder, turn)) {
		if (UNLIKELY(deformatter->run->changes.count > 1))
			end_turn_at_change(deformatter->run, turn);
		return TW_OK;
	}
	if (turn->final && decoder->finished < decoder->started) {
		finish_source(decoder);
	} else if (deformatter->is_broken) {
		deformatter_resume(deformatter);
		wake_sources(decoder);
	} else {
		if (decoder->is_ending)
			deformatter_end(deformatter);
		return deformatter->status == TW_OK ? TW_END : deformatter->status;
	}
	return TW_OK;
}

static void take_turn(struct decoder *decoder, const struct source_turn *turn)
{
	struct source_decoder *source = decoder->sources[decoder->current];
	uint32_t start = turn->buffer->at;

	if (source->follower.unit->info.skipped) {
		turn->buffer->at = turn->buffer->size;
		return;
	}
	/* The follower's own offset would do, but depends on what its caches held. */
	source->follower.instructions_offset = source_buffer_offset(turn->buffer, start);
	source->is_waiting = !source->front_end->protocol->decode(source->front_end, turn);
	follower_flush(&source->follower);
	thread_context_end_turn(&decoder->thread, turn->buffer->at - start);
}

enum tw_status decoder_drain(struct decoder *decoder)
{
	struct source_turn turn;

	for (thread_context_drop_elements(&decoder->thread); !decoder->thread.elements.count;) {
		TRY(decoder_next_turn(decoder, &turn));
		if (turn.buffer)
			take_turn(decoder, &turn);
		TRY(thread_context_status(&decoder->thread));
	}
	return TW_OK;
}
