#include "analysis/records/summary.h"

#include "decoder/core/records.h"
#include "decoder/stream/run_input.h"

struct summing {
	struct record_summary *summary;
	const struct selection *selection;
	struct table selected_binaries;
	const struct tw_binary *last_binary; /* the capture's */
	const struct tw_binary *last_kept;   /* the summary's, for that */
	ARRAY(struct exception_stack) stacks;
	struct table stack_index; /* by unit */
};

static bool add_pc(struct summing *summing, const struct tw_record *sample)
{
	struct record_summary *summary = summing->summary;
	struct pc_samples pc = { .address =
					 sample->binary ? sample->binary_address : sample->value };

	if (sample->binary && sample->binary != summing->last_binary) {
		summing->last_binary = sample->binary;
		summing->last_kept = keep_binary(&summary->binaries, sample->binary);
	}
	if (sample->binary && !(pc.binary = summing->last_kept))
		return false;

	size_t number = TABLE_NUMBER(&summary->pc_index, (uintptr_t)pc.binary, pc.address,
				     &summary->pcs, pc);

	if (number)
		summary->pcs.items[number - 1].count++;
	return number;
}

static bool add_sample(struct summing *summing, const struct tw_record *sample)
{
	uint64_t *events = summing->summary->events;

	if (!selects_binary_again(summing->selection, &summing->selected_binaries, sample->binary))
		return true;
	events[EVENT_PC_SAMPLE]++;
	if (record_has_pc(TW_ELEMENT_PC_SAMPLE, sample))
		return add_pc(summing, sample);
	events[sample->value ? EVENT_PROHIBITED : EVENT_ASLEEP]++;
	return true;
}

static bool add_element(struct summing *summing, const struct tw_element *element)
{
	struct record_summary *summary = summing->summary;
	const enum tw_element_kind kind = element->kind;

	if (kind == TW_ELEMENT_PC_SAMPLE)
		return add_sample(summing, &element->record);
	summary->events[EVENT_EXCEPTION] += kind == TW_ELEMENT_EXCEPTION_ENTERED;
	summary->events[EVENT_WRITE] += kind == TW_ELEMENT_STIMULUS;
	summary->events[EVENT_WATCHPOINT] += kind == TW_ELEMENT_WATCHPOINT;
	summary->events[EVENT_COUNTER_WRAP] += kind == TW_ELEMENT_COUNTER_WRAP;
	summary->events[EVENT_OVERFLOW] +=
		kind == TW_ELEMENT_GAP && element->gap.reason == TW_LOSS_OVERFLOW;
	summary->ticks += kind == TW_ELEMENT_LOCAL_TIMESTAMP ? element->record.value : 0;

	size_t number = TABLE_NUMBER(&summing->stack_index, (uintptr_t)element->unit, 0,
				     &summing->stacks, (struct exception_stack){ 0 });

	return number &&
	       exceptions_take(summary->exceptions, &summing->stacks.items[number - 1], element);
}

enum tw_status record_summary_add(struct record_summary *summary, const struct tw_capture *capture,
				  const struct selection *selection, struct tw_losses *losses)
{
	struct summing summing = { .summary = summary, .selection = selection };
	const struct tw_element *element;
	struct tw_elements *elements;
	enum tw_status status = TW_OK;

	TRY(record_elements_new(capture, selection->decode, &elements));
	while (status == TW_OK && (status = tw_elements_next(elements, &element)) == TW_OK)
		status = add_element(&summing, element) ? TW_OK : TW_ENOMEM;
	if (status == TW_END)
		status = losses_add_all(losses, tw_elements_losses(elements));
	tw_elements_free(elements);
	ARRAY_FOR(stack, &summing.stacks)
		ARRAY_FREE(&stack->active);
	ARRAY_FREE(&summing.stacks);
	table_free(&summing.stack_index);
	table_free(&summing.selected_binaries);
	return status;
}

void record_summary_free(struct record_summary *summary)
{
	ARRAY_FREE(&summary->pcs);
	table_free(&summary->pc_index);
	kept_binaries_free(&summary->binaries);
}
