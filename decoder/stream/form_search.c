#include "decoder/stream/form_search.h"

#include "base/sort.h"

enum {
	MAX_STEPS = 1 << 14, /* of one search, which then shows nothing */
	STACK_DEPTH = 32,    /* more than a trace unit's */
};

static enum tw_status add_site(struct form_search *search, const struct patch_site *site)
{
	struct branching_site fresh = { .address = site->address, .site = site };

	TRY(block_of_form(search->blocks.scanner, site->forms[false], &fresh.forms[false]));
	TRY(block_of_form(search->blocks.scanner, site->forms[true], &fresh.forms[true]));
	if (site->is_recorded ||
	    (form_is_straight(&fresh.forms[false]) && form_is_straight(&fresh.forms[true])))
		return TW_OK;
	if (!search->sites.count || ARRAY_LAST(&search->sites)->address != site->address)
		return ARRAY_PUSH(&search->sites, fresh) ? TW_OK : TW_ENOMEM;
	/* Two conditions for one instruction leave it unknown. */
	memset(ARRAY_LAST(&search->sites)->forms, 0, sizeof(fresh.forms));
	return TW_OK;
}

enum tw_status form_search_init(struct form_search *search, const struct tw_capture *capture)
{
	const struct patch_sites *sites = capture->patch_sites;

	search->context =
		(struct code_context){ .view = spaces_view(capture->spaces, TID_UNKNOWN,
							   (struct time_span){ 0, UINT64_MAX },
							   &(uint64_t){ 0 }),
				       .memory_spaces = sites->memory_spaces,
				       .aarch64 = true };
	TRY(blocks_init(&search->blocks, capture->spaces, TW_WALKER_FAST));
	search->conditions = malloc(sites->conditions.count * sizeof(*search->conditions));
	if (!search->conditions || !ARRAY_RESERVE(&search->met, sites->conditions.count))
		return TW_ENOMEM;
	for (size_t i = 0; i < sites->conditions.count; i++)
		search->conditions[i] = (struct condition){ sites->conditions.items[i],
							    VERDICT_NONE, VERDICT_NONE, false };
	ARRAY_FOR(site, &sites->all)
		TRY(add_site(search, site));
	TRY(blocks_status(&search->blocks));
	return excerpts_gather(&search->excerpts, capture, sites->memory_spaces);
}

void form_search_free(struct form_search *search)
{
	blocks_free(&search->blocks);
	excerpts_free(&search->excerpts);
	ARRAY_FREE(&search->sites);
	ARRAY_FREE(&search->met);
	free(search->conditions);
}

const struct branching_site *form_search_site(const struct form_search *search, uint64_t address)
{
	size_t at;

	PARTITION_POINT(at, search->sites.count, search->sites.items[at].address < address);
	return at < search->sites.count ? &search->sites.items[at] : NULL;
}

/* The target of the first waypoint from a site on, if that is a plain branch; else the site. */
static uint64_t first_target(struct form_search *search, const struct branching_site *site,
			     bool form)
{
	const struct block *block = &site->forms[form];
	uint64_t address = site->address;

	if (form_is_straight(block)) {
		const struct branching_site *next =
			form_search_site(search, address += block->size);
		uint32_t number =
			blocks_at(&search->blocks,
				  blocks_context(&search->blocks, &search->context), address);

		block = &search->blocks.all.items[number];
		if (next && next->address - address < block->size)
			return site->address;
	}
	return block->waypoint == TW_WAYPOINT_DIRECT && !(block->branch_flags & TW_BRANCH_CALL)
		       ? block_target(block, address)
		       : site->address;
}

uint64_t form_search_meeting(struct form_search *search, const struct branching_site *site)
{
	search->context.optional_waypoints = UINT8_MAX;

	uint64_t target = first_target(search, site, false);

	return target == first_target(search, site, true) ? target : site->address;
}

/* One search, on its way. */
struct attempt {
	struct form_search *search;
	const struct excerpt *excerpt;
	uint32_t context;
	uint32_t doubted;
	uint32_t steps;
	uint32_t choice_count;
	struct choice_of_form choices[MAX_CHOICES];
};

/* How far a path has got. Its stack has only the calls that the excerpt itself made. */
struct path_end {
	uint64_t address;
	uint32_t atoms;
	uint32_t depth;
	uint64_t stack[STACK_DEPTH];
};

enum outcome {
	PATH_GOES_ON,
	PATH_IMPOSSIBLE,
	PATH_FITS,
	PATH_MAY_RETURN, /* it fits too, or nothing more can be told of it */
};

static bool is_chosen(const struct form_search *search, struct choice_of_form choice)
{
	return search->conditions[choice.condition].chosen == choice.value;
}

static void note_fitting_path(const struct attempt *attempt, enum outcome outcome)
{
	struct form_search *search = attempt->search;
	const struct choice_of_form *before = search->fits ? search->forced : attempt->choices;
	const uint32_t count = search->fits ? search->forced_count : attempt->choice_count;

	search->forced_count = 0;
	for (uint32_t i = 0; i < count; i++)
		if (is_chosen(search, before[i]))
			search->forced[search->forced_count++] = before[i];
	search->fits = true;
	search->may_return |= outcome == PATH_MAY_RETURN;
}

/* Could a path with the present choices change what is known? */
static bool can_tell_more(const struct form_search *search)
{
	for (uint32_t i = 0; i < search->forced_count; i++)
		if (!is_chosen(search, search->forced[i]))
			return true;
	return !search->fits || !search->may_return;
}

static enum outcome take_indirect_branch(const struct excerpt *excerpt, const struct block *block,
					 struct path_end *path)
{
	const bool is_last = path->atoms == excerpt->atom_count;

	if (is_last && block->branch_flags & TW_BRANCH_EXCEPTION_RETURN)
		return PATH_FITS;
	if (is_last && excerpt->ending != ENDS_IN_EXCEPTION)
		return PATH_MAY_RETURN;
	if (!excerpt->return_stack)
		return PATH_IMPOSSIBLE;
	if (!path->depth)
		return PATH_MAY_RETURN;
	path->address = path->stack[--path->depth];
	return PATH_GOES_ON;
}

/* Takes a path through a block that begins at its end. */
static enum outcome take_block(const struct attempt *attempt, const struct block *block,
			       struct path_end *path)
{
	const struct excerpt *excerpt = attempt->excerpt;
	const uint64_t start = path->address;
	enum outcome outcome = PATH_GOES_ON;

	path->address += block->size;
	if (block->waypoint == TW_WAYPOINT_NONE)
		return PATH_GOES_ON;
	if (path->atoms == excerpt->atom_count)
		return PATH_IMPOSSIBLE;

	const bool taken = excerpt_atom(&attempt->search->excerpts, excerpt, path->atoms++);

	if (!block_allows_atom(block, taken))
		return PATH_IMPOSSIBLE;
	if (!taken || !is_branch(block->waypoint))
		return PATH_GOES_ON;
	if (block->waypoint == TW_WAYPOINT_DIRECT)
		path->address = block_target(block, start);
	else
		outcome = take_indirect_branch(excerpt, block, path);
	if (outcome != PATH_GOES_ON || !excerpt->return_stack ||
	    !(block->branch_flags & TW_BRANCH_CALL))
		return outcome;
	if (path->depth == STACK_DEPTH)
		return PATH_MAY_RETURN;
	path->stack[path->depth++] = start + block->size;
	return PATH_GOES_ON;
}

/* The form that a site has on this path; VERDICT_NONE if that is still to be chosen. */
static enum verdict form_at(const struct attempt *attempt, const struct patch_site *site)
{
	struct form_search *search = attempt->search;
	struct condition *condition = &search->conditions[site->condition];

	if (!condition->is_met)
		search->met.items[search->met.count++] = site->condition;
	condition->is_met = true;
	if (condition->verdict <= VERDICT_TRUE && !(attempt->doubted & BIT(condition->kind)))
		return condition->verdict;
	search->has_chosen |= condition->verdict == VERDICT_NONE;
	return condition->chosen;
}

/*
 * Goes on until the path ends, or is at a site whose form is to be chosen, and which it then sets.
 */
static enum outcome extend(struct attempt *attempt, struct path_end *path,
			   const struct patch_site **open)
{
	struct form_search *search = attempt->search;
	const struct excerpt *excerpt = attempt->excerpt;
	enum outcome outcome = PATH_GOES_ON;

	while (outcome == PATH_GOES_ON) {
		const bool has_atoms = path->atoms < excerpt->atom_count;

		if (!has_atoms && excerpt->ending != ENDS_IN_EXCEPTION)
			return excerpt->ending == ENDS_UNTOLD || path->address == excerpt->end
				       ? PATH_FITS
				       : PATH_IMPOSSIBLE;

		uint32_t number = blocks_at(&search->blocks, attempt->context, path->address);
		const struct block *block = &search->blocks.all.items[number];
		const struct branching_site *site = form_search_site(search, path->address);

		if (number == NO_BLOCK || ++attempt->steps > MAX_STEPS)
			return PATH_MAY_RETURN;
		if (site && site->address - path->address >= block->size)
			site = NULL;
		if (!has_atoms &&
		    excerpt->end <=
			    (site ? site->address : path->address + block->size - block->last_size))
			return excerpt->end < path->address ? PATH_IMPOSSIBLE : PATH_FITS;
		if (site) {
			enum verdict form = form_at(attempt, *open = site->site);

			path->address = site->address;
			if (form == VERDICT_NONE)
				return PATH_GOES_ON;
			block = &site->forms[form];
		}
		outcome = block->size ? take_block(attempt, block, path) : PATH_MAY_RETURN;
	}
	return outcome;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most MAX_CHOICES deep. */
static void explore(struct attempt *attempt, struct path_end path)
{
	const struct patch_site *open = NULL;
	enum outcome outcome = extend(attempt, &path, &open);

	if (outcome == PATH_GOES_ON && attempt->choice_count == MAX_CHOICES)
		outcome = PATH_MAY_RETURN;
	if (outcome > PATH_IMPOSSIBLE)
		note_fitting_path(attempt, outcome);
	if (outcome != PATH_GOES_ON)
		return;

	struct condition *condition = &attempt->search->conditions[open->condition];

	for (enum verdict form = VERDICT_FALSE; form <= VERDICT_TRUE; form++) {
		condition->chosen = (uint8_t)form;
		attempt->choices[attempt->choice_count++] =
			(struct choice_of_form){ open->condition, form };
		if (can_tell_more(attempt->search))
			explore(attempt, path);
		attempt->choice_count--;
	}
	condition->chosen = VERDICT_NONE;
}

void search_forms(struct form_search *search, const struct excerpt *excerpt, uint32_t doubted)
{
	struct attempt attempt = { .search = search, .excerpt = excerpt, .doubted = doubted };

	search->context.optional_waypoints = excerpt->optional_waypoints;
	attempt.context = blocks_context(&search->blocks, &search->context);
	ARRAY_FOR(number, &search->met)
		search->conditions[*number].is_met = false;
	search->met.count = search->forced_count = 0;
	search->fits = search->has_chosen = search->may_return = false;
	explore(&attempt, (struct path_end){ .address = excerpt->start });
}
