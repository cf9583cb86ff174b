#include "decoder/spe/locator.h"

#include "disasm/isa/isa.h"

void spe_locator_begin_run(struct spe_locator *locator, const struct tw_capture *capture,
			   const struct run *run, const struct unit *unit)
{
	locator->query = attribution_query_of(capture, run, unit);
	locator->span = 0;
}

void spe_locator_attribute(struct spe_locator *locator, struct tw_spe_record *record, uint64_t time)
{
	struct attribution_query *query = &locator->query;
	const struct run *run = query->run;
	const uint64_t too_early = MAX(run->time_from, 1) - 1;
	const uint64_t too_late = add_saturating(run->time_to, 1);
	/* A time outside the run's is on another clock, as the physical counter is in a guest. */
	bool is_dated = time > too_early && time < too_late;
	uint64_t until;

	query->span = is_dated ? (struct time_span){ time, time }
			       : (struct time_span){ run->time_from, run->time_to };
	locator->until = attribution_query_at(query, record->offset);
	query->traced_tid =
		record->fields & SPE_CONTEXT_FIELDS ? (int32_t)spe_context_of(record) : TID_UNKNOWN;
	locator->attribution = attribute(query, &until);
	record->tid = locator->attribution.tid;
	if (query->traced_tid != TID_UNKNOWN && record->tid != TID_UNKNOWN)
		query->usual_tid = record->tid;
	locator->latest = NULL;
	locator->from = time;
	if (is_dated)
		locator->span = MIN(until, too_late) - time;
	else
		locator->span = time > too_early ? UINT64_MAX - time : too_early - time + 1;

	const struct thread *thread =
		spaces_thread(query->capture->spaces, record->tid, query->span.to);

	record->pid = thread ? thread->pid : -1;
	record->command = thread ? thread->name : "";
}

bool spe_fetch(const struct code *code, uint64_t address, uint32_t *word)
{
	if (!code->bytes || code->last - address < sizeof(*word) - 1 ||
	    !binary_fetch(code->binary, code->bytes + (address - code->start), sizeof(*word)))
		return false;
	*word = load_le32(code->bytes + (address - code->start));
	return true;
}

/* Could the record be of the instruction that some code has at its PC? */
static bool may_fit(const struct code *code, const struct tw_spe_record *record)
{
	uint32_t word;

	if (!spe_fetch(code, record->pc, &word))
		return code->binary;
	if (!(record->fields & TW_SPE_HAS_OP) ||
	    tw_spe_traits(record->op_class, record->subclass) &
		    (TW_SPE_SVE | TW_SPE_SME | TW_SPE_GCS | TW_SPE_SYSTEM_REGISTER))
		return true;
	if (is_branch(a64_meaning_by_mask(word).waypoint))
		return record->op == TW_SPE_OP_BRANCH;
	/* System instructions come as any class. */
	if (a64_may_be_waypoint(word))
		return true;
	if (a64_is_load_or_store(word))
		return record->op != TW_SPE_OP_BRANCH;
	return record->op == TW_SPE_OP_OTHER;
}

static bool is_same_code(const struct code *a, const struct code *b)
{
	return a->binary == b->binary && a->address - a->start == b->address - b->start;
}

/* The code at an address, if the record fits only time slices that agree on it; else NULL. */
static const struct code *find_by_fit(struct spe_locator *locator,
				      const struct tw_spe_record *record, uint64_t address)
{
	const struct spaces *spaces = locator->query.capture->spaces;
	const struct code *found = NULL;
	struct time_slices slices;

	attribution_slices(&locator->query, &slices);
	for (size_t i = 0; i < slices.count; i++) {
		struct code code =
			spaces_find(spaces, &slices.items[i].view, MEMORY_ANY, record->pc);

		if (!may_fit(&code, record))
			continue;
		code = spaces_find(spaces, &slices.items[i].view, MEMORY_ANY, address);
		if (found && !is_same_code(found, &code))
			return NULL;
		locator->fitting = code;
		found = &locator->fitting;
	}
	return found;
}

const struct code *spe_locator_find(struct spe_locator *locator, const struct tw_spe_record *record,
				    uint64_t address)
{
	const unsigned granule_bits = 16; /* binaries seldom lie closer together */
	const struct view *view = &locator->attribution.view;
	struct spe_cached_code *cached =
		&locator->cache[hash_pair(address >> granule_bits, view->process) %
				ARRAY_SIZE(locator->cache)];

	if (!cached->known || !code_holds(&cached->code, address) ||
	    !views_equal(&cached->view, view))
		*cached = (struct spe_cached_code){
			*view,
			spaces_find(locator->query.capture->spaces, view, MEMORY_ANY, address), true
		};
	locator->latest = cached->code.is_ambiguous ? NULL : &cached->code;

	const struct code *fitting = locator->latest ? NULL : find_by_fit(locator, record, address);

	return fitting ? fitting : &cached->code;
}
