#include "decoder/counts/counter.h"

/* Where the counts and losses of a stretch of trace go. */
struct account {
	uint64_t weight;
	struct ledger *ledger;
};

void ledger_drop(struct ledger *ledger, struct id_set ids)
{
	ARRAY_FOR(source, &ledger->sources) {
		if (id_set_has(ids, source->id))
			losses_free(&source->losses);
	}
}

void ledger_free(struct ledger *ledger)
{
	ledger_drop(ledger, ALL_IDS);
	ARRAY_FREE(&ledger->sources);
}

static enum tw_status ledger_add(struct ledger *ledger, uint8_t id, const struct tw_loss *loss)
{
	if (!ledger)
		return TW_OK;
	ARRAY_FOR(source, &ledger->sources)
		if (source->id == id)
			return losses_add(&source->losses, loss);
	if (!ARRAY_PUSH(&ledger->sources, (struct source_losses){ .id = id }))
		return TW_ENOMEM;
	return losses_add(&ARRAY_LAST(&ledger->sources)->losses, loss);
}

enum tw_status counter_init(struct counter *counter, const struct tw_capture *capture,
			    const struct tw_decode_opts *opts, uint64_t trace_size)
{
	memset(counter, 0, sizeof(*counter));
	counter->tally.wraps = true;
	demux_init(&counter->demux, capture, opts);
	TRY(workspace_init(&counter->workspace, capture, opts));
	counter->workspace.direct_targets = true;
	sprinter_init(&counter->sprinter, &counter->workspace, trace_size);
	return TW_OK;
}

void counter_free(struct counter *counter)
{
	for (uint32_t i = 0; i < counter->demux.lanes_made; i++)
		flow_free(&counter->flows[i]);
	sprinter_free(&counter->sprinter);
	workspace_free(&counter->workspace);
	demux_free(&counter->demux);
	tally_free(&counter->tally);
}

static void start_new_flows(struct counter *counter)
{
	const struct demux *demux = &counter->demux;

	for (; counter->flows_started < demux->source_count; counter->flows_started++)
		flow_start(&counter->flows[counter->flows_started], &counter->workspace, demux->run,
			   demux->sources[counter->flows_started].unit);
}

enum tw_status counter_seek(struct counter *counter, const struct run *run, uint64_t offset,
			    const struct cut *cut, struct id_set ids)
{
	struct demux *demux = &counter->demux;

	demux_start(demux, run, offset);
	demux->state = cut->demux;
	counter->flows_started = 0;
	counter->ids = ids;
	for (unsigned id = 0; id < TRACE_ID_COUNT; id++)
		if (!id_set_has(ids, (uint8_t)id))
			demux_ignore(demux, (uint8_t)id);
	ARRAY_FOR(saved, &cut->sources) {
		struct source *source = demux_source(demux, saved->id);

		if (!source)
			continue;
		start_new_flows(counter);
		lane_restore(&source->lane, &saved->rest);
		TRY(flow_restore(&counter->flows[source - demux->sources], &saved->flow));
	}
	return TW_OK;
}

enum tw_status counter_save(struct counter *counter, struct cut *cut)
{
	struct demux *demux = &counter->demux;

	cut->demux = demux->state;
	for (uint32_t i = 0; i < demux->source_count; i++) {
		if (!ARRAY_PUSH(&cut->sources, (struct cut_source){ .id = demux->sources[i].id }))
			return TW_ENOMEM;
		lane_save(&demux->sources[i].lane, &ARRAY_LAST(&cut->sources)->rest);
		TRY(flow_save(&counter->flows[i], &ARRAY_LAST(&cut->sources)->flow));
	}
	return TW_OK;
}

static enum tw_status count_range(struct tally *tally, const struct tw_range *range,
				  uint64_t weight)
{
	uint64_t end = range->binary_start + (range->end - range->start);

	return tally_add_range(
		tally, range->binary,
		&(struct tw_range_count){
			.start = range->binary_start,
			.last = end - range->last_size,
			.end = end,
			.count = weight,
			.not_taken = is_branch(range->waypoint) && !range->taken ? weight : 0,
			.instructions = range->instructions,
			.isa = range->isa,
		});
}

static enum tw_status count_target(struct tally *tally, const struct tw_target *target,
				   uint64_t weight)
{
	return tally_add_branch(tally, target->from_binary,
				&(struct tw_branch_count){
					.from = target->from,
					.to = target->binary_address,
					.to_binary = target->binary,
					.count = weight,
				});
}

/* Counts the elements that the general path has made, and takes them away. */
static enum tw_status count_elements(struct counter *counter, uint8_t id, struct account account)
{
	ARRAY_FOR(element, &counter->workspace.elements) {
		if (element->kind == TW_ELEMENT_RANGE) {
			TRY(count_range(&counter->tally, &element->range, account.weight));
		} else if (element->kind == TW_ELEMENT_TARGET && !element->target.of_exception) {
			TRY(count_target(&counter->tally, &element->target, account.weight));
		} else if (element->kind == TW_ELEMENT_GAP) {
			struct tw_loss loss = loss_of_gap(element);

			TRY(ledger_add(account.ledger, id, &loss));
		}
	}
	counter->workspace.elements.count = 0;
	return workspace_status(&counter->workspace);
}

/* Reports the steps that the counting path found no code for, and takes them away. */
static enum tw_status count_unreadable(struct counter *counter, uint8_t id, struct ledger *ledger)
{
	struct sprinter *sprinter = &counter->sprinter;
	const struct tw_run *run = &counter->demux.run->info;

	while (sprinter->unreadable_count) {
		const struct unreadable_steps *steps =
			&sprinter->unreadable[--sprinter->unreadable_count];

		TRY(ledger_add(ledger, id,
			       &(struct tw_loss){
				       .reason = reason_for_no_code(steps->binary),
				       .count = steps->count,
				       .binary = steps->binary,
				       .buffer = run->buffer,
				       .run = run->index,
				       .offset = steps->offset,
				       .address = steps->address,
			       }));
	}
	return TW_OK;
}

static enum tw_status count_source(struct counter *counter, uint32_t index, struct account account)
{
	struct source *source = &counter->demux.sources[index];
	struct flow *flow = &counter->flows[index];
	bool final = demux_is_final(&counter->demux);
	bool may_sprint = !counter->workspace.capture->tuning.general_path;

	if (source->unit->info.skipped)
		source->lane.at = source->lane.size;
	sprinter_forget_bytes(&counter->sprinter);
	do {
		if (may_sprint && can_sprint(flow, &source->lane)) {
			TRY(sprint(&counter->sprinter, flow, &source->lane, account.weight));
			/* The last few bytes can make a step with the next chunk's first. */
			if (counter->demux.stop == DEMUX_MORE && !has_room_for_step(&source->lane))
				break;
		}
		TRY(count_elements(counter, source->id, account));
	} while (flow_step(flow, &source->lane, final));
	TRY(count_unreadable(counter, source->id, account.ledger));
	if (final)
		flow_finish(flow);
	return count_elements(counter, source->id, account);
}

enum tw_status counter_advance(struct counter *counter, uint64_t offset, uint64_t weight,
			       struct ledger *ledger)
{
	struct demux *demux = &counter->demux;

	counter->has_news = true;
	demux->limit = offset;
	do {
		TRY(demux_fill(demux));
		if (demux->loss.count && id_set_has(counter->ids, FRAMING_ID))
			TRY(ledger_add(ledger, FRAMING_ID, &demux->loss));
		start_new_flows(counter);
		for (uint32_t i = 0; i < demux->source_count; i++)
			TRY(count_source(counter, i, (struct account){ weight, ledger }));
	} while (demux->stop == DEMUX_MORE || demux->stop == DEMUX_BREAK);
	return TW_OK;
}

enum tw_status counter_finish(struct counter *counter)
{
	counter->has_news = false;
	TRY(sprinter_finish(&counter->sprinter, &counter->tally));
	TRY(tally_settle(&counter->tally));
	return workspace_status(&counter->workspace);
}
