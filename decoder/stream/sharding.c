#include "decoder/stream/sharding.h"

#include "decoder/stream/run_input.h"

#include <sched.h>

enum {
	/* Each thread decodes the code for itself. On less trace than this, that is all it does. */
	MIN_BYTES_PER_THREAD = 4 * 1024 * 1024,
	/* Trace units sync every 4 KiB by default, and several can share a buffer. */
	DEFAULT_WARM_UP_SIZE = 64 * 1024,
};

static uint32_t core_count(void)
{
	cpu_set_t cores;

	return sched_getaffinity(0, sizeof(cores), &cores) ? 1 : (uint32_t)CPU_COUNT(&cores);
}

uint32_t decode_thread_count(const struct tw_capture *capture, const struct tw_decode_opts *opts)
{
	uint64_t wanted = opts->threads ? opts->threads : core_count();
	uint64_t share = capture->tuning.shard_size;
	uint64_t useful = selected_trace_size(capture, opts, TRACE_FLOW) /
			  (share ? share : MIN_BYTES_PER_THREAD);

	return (uint32_t)MAX(MIN(MIN(wanted, useful), MAX_DECODE_THREADS), 1);
}

uint64_t warm_up_size(const struct tw_capture *capture)
{
	uint64_t size = capture->tuning.warm_up_size;

	return size ? (size + FRAME_SIZE - 1) / FRAME_SIZE * FRAME_SIZE : DEFAULT_WARM_UP_SIZE;
}

/* A lone source need not repeat its ID, so the guess is the first that the run names. */
static enum tw_status guess_id(const struct tw_capture *capture, const struct run *run,
			       uint64_t *id)
{
	uint8_t raw[16 * FRAME_SIZE];
	size_t size = (size_t)MIN(sizeof(raw), run->info.size);
	uint8_t current = TRACE_ID_NONE;
	struct frame frame;

	if (run->info.framing != TW_FRAMING_MEMORY)
		return TW_OK;
	TRY(tw_capture_read(capture, &run->info, run->info.offset, raw, size));
	for (size_t at = 0; at + FRAME_SIZE <= size && current == TRACE_ID_NONE; at += FRAME_SIZE)
		if (!frame_is_barrier(raw + at))
			frame_decode(raw + at, &current, &frame);
	*id = current;
	return TW_OK;
}

enum tw_status decoder_start_within(struct decoder *decoder, const struct run *run, uint64_t offset)
{
	decoder_start(decoder, run, offset, ALL_IDS);
	return offset > run->info.offset
		       ? guess_id(decoder->thread.capture, run, &decoder->deformatter.state.id)
		       : TW_OK;
}

enum tw_status decoder_start_before(struct decoder *decoder, const struct run *run, uint64_t offset)
{
	const uint64_t warm_up = warm_up_size(decoder->thread.capture);

	return decoder_start_within(decoder, run, offset - MIN(offset - run->info.offset, warm_up));
}
