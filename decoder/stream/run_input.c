#include "decoder/stream/run_input.h"

#include "decoder/stream/stream_input.h"

uint64_t selected_trace_size(const struct tw_capture *capture, const struct tw_decode_opts *opts,
			     uint32_t kinds)
{
	uint64_t size = 0;

	ARRAY_FOR(run, &capture->runs)
		size += deformatter_wants(capture, opts, kinds, run) ? run->info.size : 0;
	return size;
}

enum tw_status decoder_read(struct decoder *decoder, uint64_t until)
{
	const struct deformatter *deformatter = &decoder->deformatter;
	const struct run *run = deformatter->run;
	const uint64_t offset =
		deformatter->offset + (deformatter->input_end - deformatter->input_at);

	if (!run || offset >= until)
		return TW_END;

	uint32_t size = (uint32_t)MIN(until - offset, deformatter->capacity);
	uint8_t *room = decoder_room(decoder);

	if (!room)
		return TW_ENOMEM;
	TRY(store_read(&deformatter->capture->stores.items[run->store], offset, room, size));
	decoder_push(decoder, size);
	if (offset + size == run_end(run) && !run->is_open)
		decoder_end(decoder);
	return TW_OK;
}

enum tw_status decoder_drain_until(struct decoder *decoder, uint64_t until)
{
	enum tw_status status;

	while ((status = decoder_drain(decoder)) == TW_END)
		TRY(decoder_read(decoder, until));
	return status;
}

enum tw_status capture_input_init_for(struct capture_input *input, const struct tw_capture *capture,
				      const struct tw_decode_opts *opts, enum sink sink,
				      uint64_t expected_size)
{
	TRY(decode_opts_copy(&input->opts, opts));
	input->bytes_total = selected_trace_size(capture, &input->opts, trace_kinds_of(sink));
	input->decoder =
		decoder_new(capture, &input->opts, sink, MAX(expected_size, input->bytes_total));
	if (!input->decoder)
		return TW_ENOMEM;
	input->decoder->deformatter.losses = &input->losses;
	return TW_OK;
}

enum tw_status capture_input_init(struct capture_input *input, const struct tw_capture *capture,
				  const struct tw_decode_opts *opts, enum sink sink)
{
	return capture_input_init_for(input, capture, opts, sink, 0);
}

void capture_input_free(struct capture_input *input)
{
	decoder_free(input->decoder);
	losses_free(&input->losses);
	decode_opts_free(&input->opts);
}

static enum tw_status report_progress(const struct capture_input *input)
{
	const struct deformatter *deformatter = &input->decoder->deformatter;
	uint64_t done = input->bytes_before + deformatter->offset - deformatter->run->info.offset;

	if (!input->reports_progress || !input->opts.progress ||
	    input->opts.progress(input->opts.progress_context, done, input->bytes_total))
		return TW_OK;
	return TW_ECANCELED;
}

/* As decoder_read(), from run to run. */
static enum tw_status capture_input_read(struct capture_input *input)
{
	struct decoder *decoder = input->decoder;
	const struct tw_capture *capture = decoder->thread.capture;
	const struct run *run = decoder->deformatter.run;

	if (input->stream)
		return stream_input_read(input->stream);

	enum tw_status status = run ? decoder_read(decoder, run_end(run)) : TW_END;

	/* One that was open has ended where it stood. */
	if (status == TW_END && run && !run->is_open && !decoder->is_ending) {
		decoder_end(decoder);
		return TW_OK;
	}
	while (status == TW_END && input->next_run < capture->runs.count) {
		run = &capture->runs.items[input->next_run++];
		if (!deformatter_wants(capture, &input->opts, decoder->deformatter.kinds, run))
			continue;
		if (decoder->deformatter.run)
			input->bytes_before += decoder->deformatter.run->info.size;
		decoder_start(decoder, run, run->info.offset, ALL_IDS);
		status = decoder_read(decoder, run_end(run));
	}
	return status == TW_OK ? report_progress(input) : status;
}

enum tw_status capture_input_next_turn(struct capture_input *input, struct source_turn *turn)
{
	for (turn->buffer = NULL; !turn->buffer;) {
		enum tw_status status = decoder_next_turn(input->decoder, turn);

		TRY(status == TW_END ? capture_input_read(input) : status);
		TRY(input->decoder->thread.status);
	}
	return TW_OK;
}

enum tw_status capture_input_drain(struct capture_input *input)
{
	enum tw_status status;

	while ((status = decoder_drain(input->decoder)) == TW_END)
		TRY(capture_input_read(input));
	return status;
}
