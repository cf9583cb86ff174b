#include "decoder/spe/window.h"

enum {
	CHUNK_SIZE = 64 * 1024 /* it stays in the second-level cache, beside a caller's tables */
};

static const struct unit *selected_unit(const struct spe_window *window, const struct run *run)
{
	if (run->info.framing != TW_FRAMING_NONE || !run_is_selected(run, &window->opts))
		return NULL;

	const struct unit *unit = capture_route(window->capture, run, 0);

	return unit->info.protocol == TW_PROTOCOL_SPE && unit_is_selected(unit, &window->opts)
		       ? unit
		       : NULL;
}

enum tw_status spe_window_init(struct spe_window *window, const struct tw_capture *capture,
			       const struct tw_decode_opts *opts)
{
	TRY(decode_opts_copy(&window->opts, opts));
	window->capture = capture;
	window->chunk_size = capture->tuning.read_size ? capture->tuning.read_size : CHUNK_SIZE;
	window->buffer = malloc(SPE_MAX_RECORD_SIZE + window->chunk_size + SPE_MAX_PACKET_SIZE);
	window->at = window->end = window->safe = window->buffer;
	ARRAY_FOR(run, &capture->runs)
		if (selected_unit(window, run))
			window->bytes_total += run->info.size;
	return window->buffer ? TW_OK : TW_ENOMEM;
}

void spe_window_free(struct spe_window *window)
{
	decode_opts_free(&window->opts);
	losses_free(&window->losses);
	free(window->buffer);
}

bool spe_window_next_run(struct spe_window *window)
{
	while (window->next_run < window->capture->runs.count) {
		const struct run *run = &window->capture->runs.items[window->next_run++];
		const struct unit *unit = selected_unit(window, run);

		if (unit) {
			window->run = run;
			window->unit = unit;
			window->at = window->end = window->safe = window->buffer;
			window->end_offset = run->info.offset;
			return true;
		}
	}
	return false;
}

enum tw_status spe_window_fill(struct spe_window *window, size_t size)
{
	const struct run *run = window->run;

	while (run && spe_window_left(window) < size) {
		size_t kept = spe_window_left(window);
		uint64_t unread = run->info.offset + run->info.size - window->end_offset;
		size_t more = (size_t)MIN(unread, window->chunk_size);

		if (!more)
			break;
		memmove(window->buffer, window->at, kept);
		window->at = window->safe = window->buffer;
		window->end = window->buffer + kept;
		TRY(store_read(&window->capture->stores.items[run->store], window->end_offset,
			       window->buffer + kept, more));
		memset(window->buffer + kept + more, 0, SPE_MAX_PACKET_SIZE);
		window->end += more;
		window->safe = window->end - MIN(kept + more, SPE_MAX_PACKET_SIZE);
		window->end_offset += more;
		window->bytes_read += more;
	}
	return TW_OK;
}

enum tw_status spe_window_lose(struct spe_window *window, struct tw_loss loss)
{
	loss.buffer = window->run->info.buffer;
	loss.run = window->run->info.index;
	return losses_add(&window->losses, &loss);
}
