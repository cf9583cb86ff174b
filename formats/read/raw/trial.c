#include "formats/read/raw/trial.h"

#include "decoder/core/capture.h"

#include <tracewalk/elements.h>

enum {
	BRIEF_PIECE_SIZE = 768
};

/* Each piece is a run. */
static enum tw_status feed_sample(struct tw_capture *capture, const struct trial *trial,
				  const struct tw_unit *unit)
{
	const struct sample *sample = trial->sample;

	TRY(tw_capture_add_cpu(capture, TW_OPTS(tw_cpu_opts, .protocol = unit->protocol,
						.registers = unit->registers,
						.m_profile = unit->m_profile)));
	for (size_t i = 0; i < sample->starts.count; i++) {
		size_t start = sample->starts.items[i];
		size_t end = i + 1 < sample->starts.count ? sample->starts.items[i + 1]
							  : sample->bytes.count;

		if (trial->is_brief && end < sample->bytes.count)
			end = MIN(end, start + BRIEF_PIECE_SIZE);
		TRY(tw_capture_feed(capture, 0, sample->bytes.items + start, end - start));
		TRY(tw_capture_end_run(capture, 0));
	}
	return TW_OK;
}

void period_next(struct sync_period *period, const struct tw_run *run, uint64_t offset,
		 struct fit *fit)
{
	const struct tw_run *last = period->run;

	fit->periods += last != NULL;
	if (last && period->is_spoiled) {
		uint64_t end = run == last ? offset : last->offset + last->size;

		fit->spoiled++;
		fit->doubtful += MAX(end, period->fault + 1) - period->fault;
	}
	*period = (struct sync_period){ .run = run };
}

static enum tw_status visit_packets(const struct tw_capture *capture, trial_packet_visitor *visit,
				    void *context)
{
	const struct tw_packet *packet;
	struct tw_packets *packets;
	enum tw_status status;

	TRY(tw_packets_new(capture, NULL, &packets));
	do {
		status = tw_packets_next(packets, &packet);
	} while (status == TW_OK && (status = visit(context, packet)) == TW_OK);
	tw_packets_free(packets);
	return status == TW_END ? visit(context, NULL) : status;
}

enum tw_status trial_packets(const struct trial *trial, const struct tw_unit *unit,
			     trial_packet_visitor *visit, void *context)
{
	struct tw_capture *capture;
	enum tw_status status;

	TRY(tw_capture_new(&capture));
	status = feed_sample(capture, trial, unit);
	if (status == TW_OK)
		status = visit_packets(capture, visit, context);
	tw_capture_free(capture);
	return status;
}

struct path_reading {
	struct path_signs *signs;
	struct sync_period period;
	uint64_t popped;    /* in the period */
	uint64_t first_pop; /* its offset */
	uint64_t sent;
	uint64_t link;		/* of the latest call; 0 if anything but ranges came since */
	uint64_t target_offset; /* of the element before, if has_target */
	uint64_t after_wait;	/* the end of the element before, if that was a wait; or 0 */
	bool has_target;
	bool target_is_link;
	bool has_turned; /* since the last wait, anything but a taken direct branch came */
};

/*
 * A target has the offset of the packet that gave it. If that is the next atom's, it had no
 * address.
 */
static void note_range(struct path_reading *reading, const struct tw_element *element)
{
	const struct tw_range *range = &element->range;
	struct path_signs *signs = reading->signs;

	if (reading->has_target && reading->target_offset != element->offset)
		reading->sent += reading->target_is_link;
	else if (reading->has_target && !reading->popped++)
		reading->first_pop = element->offset;
	reading->has_target = false;
	/* An address came after the wait, so the atom was that of a later branch. */
	if (reading->after_wait && range->start != reading->after_wait)
		period_spoil(&reading->period, element->offset);
	reading->after_wait = range->waypoint == TW_WAYPOINT_WAIT ? range->end : 0;
	if (range->waypoint == TW_WAYPOINT_WAIT) {
		signs->telling_waits += signs->waits++ && reading->has_turned;
		reading->has_turned = false;
	} else if (range->waypoint != TW_WAYPOINT_DIRECT || !range->taken) {
		reading->has_turned = true;
	}
	if (range->taken && range->branch_flags & TW_BRANCH_CALL)
		reading->link = range->end;
	signs->exception_returns += range->taken && range->isa == TW_ISA_A64 &&
				    range->branch_flags & TW_BRANCH_EXCEPTION_RETURN;
}

/* Code that was not given, or trace that is missing, says nothing against a setting. */
static bool is_fault(enum tw_loss_reason reason)
{
	return reason != TW_LOSS_NO_MAPPING && reason != TW_LOSS_NO_IMAGE &&
	       reason != TW_LOSS_UNSYNCED && reason != TW_LOSS_OVERFLOW &&
	       reason != TW_LOSS_BAD_PACKET;
}

/* Among returns that have their addresses, one without is a fault and shows no return stack. */
static void end_period(struct path_reading *reading, const struct tw_run *run, uint64_t offset)
{
	struct path_signs *signs = reading->signs;

	if (reading->popped > reading->sent)
		signs->popped_targets += reading->popped;
	else if (reading->popped)
		period_spoil(&reading->period, reading->first_pop);
	signs->sent_returns += reading->sent;
	reading->popped = reading->sent = 0;
	period_next(&reading->period, run, offset, &signs->fit);
}

static void note_element(struct path_reading *reading, const struct tw_element *element)
{
	if (element->kind == TW_ELEMENT_SYNC)
		end_period(reading, element->run, element->offset);
	if (reading->period.is_spoiled || element->run != reading->period.run)
		return;
	switch (element->kind) {
	case TW_ELEMENT_RANGE:
		note_range(reading, element);
		return;
	case TW_ELEMENT_TARGET:
		reading->has_target = !element->target.of_exception;
		reading->target_offset = element->offset;
		reading->target_is_link = reading->link && element->target.address == reading->link;
		return;
	case TW_ELEMENT_TIMESTAMP:
	case TW_ELEMENT_CYCLE_COUNT:
		return;
	case TW_ELEMENT_GAP:
		if (is_fault(element->gap.reason))
			period_spoil(&reading->period, element->offset);
		break;
	case TW_ELEMENT_EXCEPTION:
		reading->has_turned = true;
		break;
	default:
		break;
	}
	reading->link = reading->after_wait = 0;
	reading->has_target = false;
}

static enum tw_status read_path(const struct tw_capture *capture, struct path_signs *signs)
{
	struct path_reading reading = { .signs = signs };
	const struct tw_element *element;
	struct tw_elements *elements;
	enum tw_status status;

	TRY(tw_elements_new(capture, NULL, &elements));
	while ((status = tw_elements_next(elements, &element)) == TW_OK)
		note_element(&reading, element);
	end_period(&reading, NULL, 0);
	tw_elements_free(elements);
	return status == TW_END ? TW_OK : status;
}

enum tw_status trial_path(const struct trial *trial, const struct tw_unit *unit,
			  struct path_signs *signs)
{
	struct tw_capture *capture;
	struct spaces *own;
	enum tw_status status;

	*signs = (struct path_signs){ 0 };
	if (!trial->code)
		return TW_OK;
	TRY(tw_capture_new(&capture));
	own = capture->spaces;
	capture->spaces = trial->code;
	status = feed_sample(capture, trial, unit);
	if (status == TW_OK)
		status = read_path(capture, signs);
	capture->spaces = own;
	tw_capture_free(capture);
	return status;
}

bool path_shows_return_stack(const struct sample *sample, const struct path_signs *path)
{
	/* If no function returned in the sample, one may in the rest. */
	if (!path->popped_targets && !path->sent_returns)
		return path->fit.periods && !sample->is_whole;
	/* It may have been turned on late. */
	return path->popped_targets >= path->sent_returns ||
	       fit_is_evidence(&path->fit, path->popped_targets / FORGED_TOGETHER);
}
