#include "decoder/spe/front_end.h"

_Static_assert(SPE_MAX_RECORD_SIZE + SPE_MAX_PACKET_SIZE <= (int)SOURCE_MAX_UNFRAMED_REST,
	       "a search for a record may wait for all of it");

static void start(struct front_end *front_end, struct follower *follower)
{
	struct spe_front_end *spe = (struct spe_front_end *)front_end;
	const struct run *run = follower->run;
	const uint64_t offset = follower->offset;

	if (!spe->thread)
		spe->seen.fields = TW_SPE_HAS_PC;
	if (run->cut_start && !spe->seen.first)
		spe->seen.first = TW_SPE_HAS_PC;
	spe->thread = follower->thread;
	spe->record.run = &run->info;
	spe->record.unit = &follower->unit->info;
	spe->record.fields = 0;
	spe->window = (struct spe_window){ .run_offset = offset };
	spe->is_interrupted = spe->is_resyncing = run->cut_start;
	spe->resync = (struct spe_resync){ .damage = SPE_DAMAGE_CUT };
	spe->skipped = (struct tw_loss){ .reason = TW_LOSS_UNSYNCED,
					 .bytes = offset,
					 .detail = "the run begins inside an SPE record",
					 .offset = offset };
	spe_locator_begin_run(&spe->locator, spe->thread->capture, run, follower->unit);
}

static void finish(struct front_end *front_end)
{
	struct spe_front_end *spe = (struct spe_front_end *)front_end;

	if (spe->thread->status == TW_OK)
		spe->thread->status = spe_end_records(spe);
}

static void forget_code(struct front_end *front_end)
{
	struct spe_locator *locator = &((struct spe_front_end *)front_end)->locator;

	memset(locator->cache, 0, sizeof(locator->cache));
	locator->span = 0;
}

const struct protocol spe_protocol = {
	.size = sizeof(struct spe_front_end),
	.kind = TRACE_SAMPLES,
	.start = start,
	.forget_code = forget_code,
	.finish = finish,
};

void spe_begin_turn(struct spe_front_end *spe, const struct source_turn *turn,
		    struct tw_losses *losses)
{
	struct source_buffer *buffer = turn->buffer;
	struct spe_window *window = &spe->window;
	uint32_t left = buffer->size - buffer->at;

	memset(buffer->bytes + buffer->size, 0, SPE_MAX_PACKET_SIZE);
	window->at = buffer->bytes + buffer->at;
	window->end = window->at + left;
	window->safe = window->end - MIN(left, SPE_MAX_PACKET_SIZE);
	window->end_offset = source_buffer_offset(buffer, buffer->at) + left;
	window->final = turn->final;
	spe->buffer = buffer;
	spe->losses = losses;
	/* A stream's run can have gained a change. */
	if (spe->locator.query.run->changes.count)
		spe->locator.until = 0;
}

enum tw_status spe_end_turn(struct spe_front_end *spe)
{
	spe->buffer->at = (uint32_t)(spe->window.at - spe->buffer->bytes);
	return TW_END;
}

enum tw_status spe_lose(struct spe_front_end *spe, struct tw_loss loss)
{
	loss.buffer = spe->record.run->buffer;
	loss.run = spe->record.run->index;
	return losses_add(spe->losses, &loss);
}

enum tw_status spe_next_packet(struct spe_front_end *spe, struct tw_spe_packet *packet)
{
	struct spe_window *window = &spe->window;
	const uint8_t *bytes = window->at;

	if (spe_window_must_wait(window, bytes))
		return spe_end_turn(spe);

	struct spe_packet parsed = spe_window_packet(window, bytes);
	size_t most = MIN(spe_window_left(window), SPE_MAX_PACKET_SIZE);
	bool is_padding = parsed.kind == TW_SPE_PACKET_PADDING;

	while (is_padding && parsed.size < most && !bytes[parsed.size])
		parsed.size++;
	if (is_padding && parsed.size == most && most < SPE_MAX_PACKET_SIZE && !window->final)
		return spe_end_turn(spe);
	*packet = (struct tw_spe_packet){ .kind = parsed.kind,
					  .size = parsed.size,
					  .bytes = bytes,
					  .offset = spe_window_offset(window, bytes),
					  .run = spe->record.run,
					  .unit = spe->record.unit,
					  .payload = parsed.payload,
					  .index = parsed.index };
	window->at += parsed.size;
	spe->is_interrupted = false;
	if (parsed.kind != TW_SPE_PACKET_BAD)
		return TW_OK;
	return spe_lose(spe, (struct tw_loss){ .reason = TW_LOSS_BAD_PACKET,
					       .count = 1,
					       .bytes = parsed.size,
					       .detail = spe_problem(bytes),
					       .offset = packet->offset });
}
