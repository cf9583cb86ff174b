#include "formats/read/raw/etm4_signs.h"

#include "decoder/core/skipped.h"
#include "decoder/etm4/parser.h"

enum {
	M_BUS_FAULT = 0x05, /* a type that the other profiles reserve */
	M_FIRST_IRQ = 0x10, /* they do not use those from here up */
};

struct sign_reading {
	struct etm4_signs *signs;
	struct sync_period period;
	/* Of the period, which count if it turns out to be sound: */
	uint64_t counts[SIGN_COUNT];
	size_t first_event;
	bool follows_on; /* from a sound period, so that the depth is known */
	bool has_context;
	bool has_address;
	/* The latest context's. */
	uint8_t exception_level;
	/* An exception's return address comes first, and then its handler's. */
	unsigned addresses_to_handler;
};

static enum tw_status add_event(struct sign_reading *reading, enum depth_event_kind kind,
				uint32_t count)
{
	struct depth_events *events = &reading->signs->events;

	if (kind == DEPTH_P0 && events->count && ARRAY_LAST(events)->kind == DEPTH_P0) {
		ARRAY_LAST(events)->count += count;
		return TW_OK;
	}
	return ARRAY_PUSH(events, (struct depth_event){ kind, count }) ? TW_OK : TW_ENOMEM;
}

/* sync is NULL at the end. */
static void end_period(struct sign_reading *reading, const struct tw_packet *sync)
{
	struct etm4_signs *signs = reading->signs;
	const struct tw_run *run = sync ? sync->run : NULL;
	bool is_sound = !reading->period.is_spoiled;

	for (size_t i = 0; is_sound && i < SIGN_COUNT; i++)
		signs->counts[i] += reading->counts[i];
	if (!is_sound)
		signs->events.count = reading->first_event;
	memset(reading->counts, 0, sizeof(reading->counts));
	reading->first_event = signs->events.count;
	reading->follows_on &= is_sound && run == reading->period.run;
	reading->has_context = reading->has_address = false;
	reading->addresses_to_handler = 0;
	period_next(&reading->period, run, sync ? sync->offset : 0, &signs->fit);
}

static enum tw_status take_trace_info(struct sign_reading *reading, const struct tw_packet *packet)
{
	struct etm4_signs *signs = reading->signs;
	enum depth_event_kind kind = packet->has_count ? DEPTH_SYNC : DEPTH_PERIOD;

	signs->info = (uint32_t)packet->value & (signs->fit.periods ? signs->info : UINT32_MAX);
	signs->has_cycle_count |= packet->value & TRACE_INFO_CC_ENABLED;
	reading->counts[SIGN_COUNTING_CYCLES] += !!(packet->value & TRACE_INFO_CC_ENABLED);
	reading->counts[SIGN_COMMIT] += !!packet->count;
	if (!reading->follows_on)
		kind = DEPTH_RESET;
	reading->follows_on = true;
	return add_event(reading, kind, packet->count);
}

static void note_context(struct sign_reading *reading, const struct tw_context *context)
{
	bool is_m_level = context->exception_level == 0 || context->exception_level == 3;

	reading->signs->has_vmid |= context->has_vmid;
	reading->exception_level = context->exception_level;
	reading->counts[SIGN_AARCH64] += context->aarch64;
	reading->counts[SIGN_OTHER_PROFILE] +=
		context->aarch64 || context->has_vmid || context->has_context_id || !is_m_level;
}

/* Any other core changes its level for a handler, and then seldom runs T32 at EL3. */
static void note_address(struct sign_reading *reading, const struct tw_packet *packet)
{
	bool is_handler = reading->addresses_to_handler == 1;

	reading->has_address = true;
	reading->counts[packet->thumb ? SIGN_THUMB : SIGN_OTHER_PROFILE]++;
	reading->counts[SIGN_M_PROFILE] +=
		packet->thumb && (packet->address == M_PROFILE_TAIL_CHAIN ||
				  (is_handler && reading->exception_level % 3 == 0));
	reading->addresses_to_handler -= !!reading->addresses_to_handler;
}

static void note_profile(struct sign_reading *reading, const struct tw_packet *packet)
{
	if (packet->has_context)
		note_context(reading, &packet->context);
	reading->has_context |= packet->has_context || packet->kind == TW_PACKET_CONTEXT;
	switch (packet->kind) {
	case TW_PACKET_ADDRESS:
		note_address(reading, packet);
		break;
	case TW_PACKET_ATOM:
		/* No other profile can do without a context. Once a period is enough to say so. */
		reading->counts[SIGN_M_PROFILE] += reading->has_address && !reading->has_context;
		reading->has_context |= reading->has_address;
		break;
	case TW_PACKET_EXCEPTION:
		reading->addresses_to_handler = 2;
		reading->counts[SIGN_M_PROFILE] +=
			packet->value == M_BUS_FAULT || packet->value >= M_FIRST_IRQ;
		break;
	case TW_PACKET_FUNCTION_RETURN:
		reading->counts[SIGN_M_PROFILE]++;
		break;
	case TW_PACKET_TRACE_ON:
		/* The handler was not traced, as in the trace of a process. */
		reading->counts[SIGN_OTHER_PROFILE] += !!reading->addresses_to_handler;
		reading->addresses_to_handler = 0;
		break;
	default:
		break;
	}
}

static enum tw_status take_cycle_count(struct sign_reading *reading, const struct tw_packet *packet)
{
	reading->signs->has_cycle_count = true;
	reading->counts[SIGN_CYCLE_COUNT]++;
	reading->counts[SIGN_CYCLES_F1] += *packet->bytes == ETM_CYCLES_F1;
	reading->counts[SIGN_CYCLES_F1_OF_TWO] +=
		*packet->bytes == ETM_CYCLES_F1 && packet->size == 3;
	if (!packet->count)
		return TW_OK;
	reading->counts[SIGN_CYCLES_F1_COMMIT] += *packet->bytes == ETM_CYCLES_F1;
	if (*packet->bytes != (ETM_CYCLES_F2 | CYCLES_F2_FROM_MAXSPEC))
		return add_event(reading, DEPTH_CYCLE_COMMIT, packet->count);

	uint32_t short_of_most = packet->unit->registers.trcidr8 - packet->count;

	reading->counts[SIGN_COMMIT] += !!short_of_most;
	return add_event(reading, DEPTH_COMMIT_FROM_MOST, short_of_most);
}

static enum tw_status take_cancel(struct sign_reading *reading, const struct tw_packet *packet)
{
	reading->counts[SIGN_CANCEL]++;
	TRY(add_event(reading, DEPTH_P0, packet->atom_count));
	TRY(add_event(reading, DEPTH_CANCEL, packet->count));
	return packet->mispredict ? add_event(reading, DEPTH_MISPREDICT, 0) : TW_OK;
}

static enum tw_status take_by_kind(struct sign_reading *reading, const struct tw_packet *packet)
{
	uint64_t *counts = reading->counts;

	switch (packet->kind) {
	case TW_PACKET_ATOM:
		return add_event(reading, DEPTH_P0, packet->atom_count);
	case TW_PACKET_EXCEPTION:
	case TW_PACKET_FUNCTION_RETURN:
		return add_event(reading, DEPTH_P0, 1);
	case TW_PACKET_Q:
		counts[SIGN_Q]++;
		return add_event(reading, DEPTH_P0, 1);
	case TW_PACKET_SOURCE_ADDRESS:
	case TW_PACKET_PE_RESET:
		counts[SIGN_ONLY_ETE]++;
		return add_event(reading, DEPTH_P0, 1);
	case TW_PACKET_TRANSACTION_START:
		counts[SIGN_ONLY_ETE]++;
		counts[SIGN_TRANSACTION]++;
		return add_event(reading, DEPTH_TRANSACTION_START, 0);
	case TW_PACKET_INSTRUMENTATION:
		counts[SIGN_INSTRUMENTATION]++;
		/* fall through */
	case TW_PACKET_TRANSACTION_COMMIT:
	case TW_PACKET_TRANSACTION_FAILURE:
		counts[SIGN_ONLY_ETE]++;
		return TW_OK;
	case TW_PACKET_EXCEPTION_RETURN:
		counts[SIGN_EXCEPTION_RETURN]++;
		return add_event(reading, DEPTH_EXCEPTION_RETURN, 0);
	case TW_PACKET_TIMESTAMP:
		counts[SIGN_TIMESTAMP]++;
		return TW_OK;
	case TW_PACKET_CYCLE_COUNT:
		return take_cycle_count(reading, packet);
	case TW_PACKET_COMMIT:
		counts[SIGN_COMMIT]++;
		return add_event(reading, DEPTH_COMMIT, packet->count);
	case TW_PACKET_CANCEL:
	case TW_PACKET_MISPREDICT:
		return take_cancel(reading, packet);
	case TW_PACKET_OVERFLOW:
		reading->follows_on = false;
		return TW_OK;
	case TW_PACKET_DISCARD:
		return add_event(reading, DEPTH_RESET, 0);
	case TW_PACKET_TRACE_INFO:
		return take_trace_info(reading, packet);
	default:
		return TW_OK;
	}
}

static enum tw_status take_packet(void *context, const struct tw_packet *packet)
{
	struct sign_reading *reading = context;

	if (!packet || packet->kind == TW_PACKET_ASYNC) {
		end_period(reading, packet);
		return TW_OK;
	}
	/* A piece of the sample can end anywhere. */
	if (packet->kind == TW_PACKET_BAD && packet->problem != cut_packet)
		period_spoil(&reading->period, packet->offset);
	note_profile(reading, packet);
	return take_by_kind(reading, packet);
}

enum tw_status etm4_signs_read(struct etm4_signs *signs, const struct trial *trial,
			       const struct tw_unit *unit)
{
	struct sign_reading reading = { .signs = signs };

	return trial_packets(trial, unit, take_packet, &reading);
}
