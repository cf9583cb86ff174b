#include "decoder/stream/live_forms.h"

#include "decoder/stream/form_search.h"

enum {
	WORD = 4,
	/*
	 * Each contradiction starts the deduction again. After so many, no static key is trusted.
	 */
	MAX_RESTARTS = 16,
	MAX_ROUNDS = 16,
	/* A capability cannot change, so fewer objections than one in so many come of damage. */
	USES_PER_OBJECTION = 16,
};

struct deduction {
	struct form_search search;
	size_t condition_count;
	int64_t *
		support; /* by condition: the excerpts that met it, less the weight of objections */
	bool *is_spent;	 /* by excerpt: it has no more to tell */
	bool has_decided; /* in this round */
	bool has_retracted;
};

static void retract(struct deduction *deduction, uint32_t number)
{
	struct condition *condition = &deduction->search.conditions[number];

	deduction->has_retracted |= condition->verdict <= VERDICT_TRUE;
	condition->verdict = VERDICT_CHANGING;
}

/* ftrace's trampoline returns to the instruction after the site. So can an interrupt, by ERET. */
static void find_traced_functions(struct deduction *deduction)
{
	struct form_search *search = &deduction->search;

	ARRAY_FOR(excerpt, &search->excerpts.all) {
		const struct branching_site *site = form_search_site(search, excerpt->end - WORD);

		if (excerpt->ending != ENDS_AT_ADDRESS || !site ||
		    site->address != excerpt->end - WORD ||
		    search->conditions[site->site->condition].kind != CONDITION_FTRACE)
			continue;
		search_forms(search, excerpt, 0);
		if (search->may_return)
			retract(deduction, site->site->condition);
	}
}

/* Blames the verdicts that every fitting path goes against. False if there are none. */
static bool blame_contradicted(struct deduction *deduction)
{
	const struct form_search *search = &deduction->search;
	bool has_blamed = false;

	for (uint32_t i = 0; i < search->forced_count; i++) {
		const uint32_t number = search->forced[i].condition;

		if (search->conditions[number].verdict != !search->forced[i].value)
			continue;
		has_blamed = true;
		if (search->conditions[number].kind == CONDITION_CAPABILITY)
			deduction->support[number] -= USES_PER_OBJECTION;
		else
			retract(deduction, number);
	}
	return has_blamed;
}

/* For an excerpt that no path fits: doubts more and more, until one does. Else it is damage. */
static void find_blame(struct deduction *deduction, const struct excerpt *excerpt)
{
	static const enum condition_kind suspects[] = { CONDITION_STATIC_KEY, CONDITION_CAPABILITY,
							CONDITION_FTRACE };
	/* Only a return stack can hide the return from ftrace. */
	const size_t count = ARRAY_SIZE(suspects) - !excerpt->return_stack;
	struct form_search *search = &deduction->search;
	uint32_t doubted = 0;
	size_t i = 0;

	for (; i < count && !search->fits; i++)
		search_forms(search, excerpt, doubted |= (uint32_t)BIT(suspects[i]));
	if (!search->fits || blame_contradicted(deduction) ||
	    suspects[i - 1] == CONDITION_CAPABILITY)
		return;
	ARRAY_FOR(number, &search->met)
		if (search->conditions[*number].kind == suspects[i - 1])
			retract(deduction, *number);
}

/* True if the excerpt has no more to tell. */
static bool learn_from(struct deduction *deduction, const struct excerpt *excerpt)
{
	struct form_search *search = &deduction->search;

	search_forms(search, excerpt, 0);
	if (!search->fits) {
		find_blame(deduction, excerpt);
		return true;
	}
	for (uint32_t i = 0; i < search->forced_count; i++) {
		struct condition *condition = &search->conditions[search->forced[i].condition];

		if (condition->verdict == VERDICT_NONE) {
			condition->verdict = search->forced[i].value;
			deduction->has_decided = true;
		}
	}
	if (search->has_chosen)
		return false;
	ARRAY_FOR(number, &search->met)
		deduction->support[*number]++;
	return true;
}

/* What was deduced from a verdict that has been retracted may be wrong too. */
static void start_afresh(struct deduction *deduction, bool trusts_keys)
{
	for (size_t i = 0; i < deduction->condition_count; i++) {
		struct condition *condition = &deduction->search.conditions[i];

		deduction->support[i] = 0;
		if (!trusts_keys && condition->kind == CONDITION_STATIC_KEY)
			condition->verdict = VERDICT_CHANGING;
		if (condition->verdict != VERDICT_CHANGING)
			condition->verdict =
				condition->kind == CONDITION_FTRACE ? VERDICT_FALSE : VERDICT_NONE;
	}
	memset(deduction->is_spent, 0, deduction->search.excerpts.all.count);
	deduction->has_retracted = false;
}

/*
 * Ending at the first retraction spares the conditions that a wrong verdict would bring into doubt.
 */
static void deduce(struct deduction *deduction, bool ends_early)
{
	const struct excerpts *excerpts = &deduction->search.excerpts;

	deduction->has_decided = true;
	for (unsigned round = 0; round < MAX_ROUNDS && deduction->has_decided; round++) {
		deduction->has_decided = false;
		for (size_t i = 0;
		     i < excerpts->all.count && !(ends_early && deduction->has_retracted); i++)
			if (!deduction->is_spent[i])
				deduction->is_spent[i] =
					learn_from(deduction, &excerpts->all.items[i]);
	}
	for (uint32_t i = 0; i < deduction->condition_count; i++)
		if (deduction->support[i] < 0)
			retract(deduction, i);
}

static enum tw_status leave_sites_open(struct form_search *search, const struct patch_sites *sites)
{
	ARRAY_FOR(branching, &search->sites) {
		const struct kernel_part *part = &sites->parts.items[branching->site->part];
		const enum verdict verdict = search->conditions[branching->site->condition].verdict;

		if (verdict > VERDICT_TRUE || !branching->forms[verdict].size)
			TRY(binary_leave_open(
				part->binary,
				(struct open_instruction){ branching->address - part->shift,
							   form_search_meeting(search, branching) -
								   branching->address }));
	}
	return blocks_status(&search->blocks);
}

static void write_forms(const struct form_search *search, const struct patch_sites *sites)
{
	uint8_t code[WORD];

	ARRAY_FOR(site, &sites->all) {
		const struct kernel_part *part = &sites->parts.items[site->part];
		const enum verdict verdict = search->conditions[site->condition].verdict;

		if (site->is_recorded || verdict > VERDICT_TRUE ||
		    site->forms[verdict] == UNKNOWN_FORM)
			continue;
		store_le(code, site->forms[verdict], WORD);
		binary_overwrite(part->binary, site->address - part->shift, code, WORD);
	}
}

static enum tw_status decide(struct deduction *deduction, const struct tw_capture *capture)
{
	TRY(form_search_init(&deduction->search, capture));
	deduction->condition_count = capture->patch_sites->conditions.count;
	deduction->support = calloc(deduction->condition_count, sizeof(*deduction->support));
	deduction->is_spent = malloc(deduction->search.excerpts.all.count + 1);
	if (!deduction->support || !deduction->is_spent)
		return TW_ENOMEM;
	start_afresh(deduction, true);
	find_traced_functions(deduction);
	for (unsigned restarts = 0;
	     !restarts || (deduction->has_retracted && restarts <= MAX_RESTARTS); restarts++) {
		start_afresh(deduction, restarts < MAX_RESTARTS);
		deduce(deduction, restarts < MAX_RESTARTS / 2);
	}
	TRY(leave_sites_open(&deduction->search, capture->patch_sites));
	write_forms(&deduction->search, capture->patch_sites);
	return TW_OK;
}

enum tw_status decide_live_forms(const struct tw_capture *capture)
{
	struct patch_sites *sites = capture->patch_sites;

	if (!sites || !sites->all.count)
		return TW_OK;
	pthread_mutex_lock(&sites->lock);
	if (!sites->is_decided) {
		struct deduction *deduction = calloc(1, sizeof(*deduction));

		sites->status = deduction ? decide(deduction, capture) : TW_ENOMEM;
		sites->is_decided = true;
		if (deduction) {
			form_search_free(&deduction->search);
			free(deduction->support);
			free(deduction->is_spent);
		}
		free(deduction);
	}
	pthread_mutex_unlock(&sites->lock);
	return sites->status;
}
