/*
 * Any packet can be lost, and a timestamp with it. So what is active at a loss, or when an event
 * makes no sense, is forgotten: it has been counted, and is not timed.
 */
#include "analysis/records/exceptions.h"

/* The number of active exceptions up to and with this one; 0 if it is not active. */
static size_t depth_of(const struct exception_stack *stack, uint16_t number)
{
	size_t depth = stack->active.count;

	while (depth && stack->active.items[depth - 1].number != number)
		depth--;
	return depth;
}

static void leave_innermost(struct exception_total *totals, struct exception_stack *stack,
			    uint64_t time)
{
	const struct active_exception *left = &stack->active.items[--stack->active.count];
	struct exception_total *total = &totals[left->number];
	const uint64_t duration = time - left->entered;

	total->least = total->timed++ ? MIN(total->least, duration) : duration;
	total->most = MAX(total->most, duration);
	total->total += duration;
	total->self += duration - left->interrupted;
	if (stack->active.count)
		ARRAY_LAST(&stack->active)->interrupted += duration;
}

static bool take_event(struct exception_total *totals, struct exception_stack *stack,
		       enum tw_element_kind kind, const struct tw_record *event)
{
	const uint16_t number = (uint16_t)event->value;
	const size_t depth = depth_of(stack, number), count = stack->active.count;

	totals[number].count += kind == TW_ELEMENT_EXCEPTION_ENTERED;
	if (!event->has_time) {
		stack->active.count = 0;
		return true;
	}
	if (kind == TW_ELEMENT_EXCEPTION_ENTERED) {
		/* No exception interrupts itself. */
		stack->active.count = depth ? 0 : count;
		return ARRAY_PUSH(&stack->active,
				  (struct active_exception){ number, .entered = event->time });
	}

	/* Where the exit is missing, the resumption of what was interrupted stands for it. */
	const size_t ending = kind == TW_ELEMENT_EXCEPTION_EXITED ? depth : depth + 1;

	if (count && ending == count)
		leave_innermost(totals, stack, event->time);
	else if (kind == TW_ELEMENT_EXCEPTION_EXITED || depth != count)
		stack->active.count = 0;
	return true;
}

bool exceptions_take(struct exception_total totals[EXCEPTION_NUMBERS],
		     struct exception_stack *stack, const struct tw_element *element)
{
	if (element->kind == TW_ELEMENT_GAP || element->run != stack->run)
		stack->active.count = 0;
	stack->run = element->run;
	return element->kind < TW_ELEMENT_EXCEPTION_ENTERED ||
	       element->kind > TW_ELEMENT_EXCEPTION_RESUMED ||
	       take_event(totals, stack, element->kind, &element->record);
}

static int compare_totals(const void *left, const void *right)
{
	const struct exception_total *a = left, *b = right;

	if (a->self != b->self)
		return COMPARE(b->self, a->self);
	return a->count != b->count ? COMPARE(b->count, a->count) : COMPARE(a->number, b->number);
}

size_t exceptions_rank(const struct exception_total totals[EXCEPTION_NUMBERS],
		       struct exception_total ranked[EXCEPTION_NUMBERS])
{
	size_t count = 0;

	for (size_t number = 0; number < EXCEPTION_NUMBERS; number++) {
		ranked[count] = totals[number];
		ranked[count].number = (uint16_t)number;
		count += totals[number].count != 0;
	}
	qsort(ranked, count, sizeof(*ranked), compare_totals);
	return count;
}
