#include "analysis/profile/sample_counts.h"

#include "analysis/profile/address_pairs.h"
#include "analysis/profile/sample_sites.h"
#include "analysis/source/dwarf_defects.h"
#include "image/binary.h"

struct builder {
	const struct sample_request *request;
	const struct tw_binary *binary;
	struct sample_profile *profile;
	struct sample_sites sites;
	struct source_lines lines;
	struct executed executed;
	struct table listed; /* the instances that stand alone, and have all their sites */
};

static bool is_named(const struct function_instance *instance)
{
	for (; instance; instance = instance->caller)
		if (!instance_name(instance) || !*instance_name(instance))
			return false;
	return true;
}

/* As inline_stack_find(), but code that a profile has no place for has no function. */
static enum tw_status find_stack(struct builder *builder, uint64_t address,
				 struct inline_stack *stack)
{
	bool is_declared;

	TRY(inline_stack_find(&builder->lines, builder->binary, address, stack));
	TRY(unit_has_declarations(&builder->lines, builder->binary, address, &is_declared));
	builder->profile->lacks_declarations |= !is_declared;
	if (!is_declared || !is_named(stack->innermost.function))
		stack->innermost.function = NULL;
	return TW_OK;
}

/* To a compiler, a line that is listed with 0 is cold, and one that is missing is unknown. */
static enum tw_status list_sites(struct builder *builder, const struct function_instance *root)
{
	uint64_t *is_listed = table_put(&builder->listed, (uintptr_t)root, 0);
	struct inline_stack stack;

	if (!is_listed)
		return TW_ENOMEM;
	if ((*is_listed)++)
		return TW_OK;
	builder->profile->has_declarations |= root->declared.line > 0;
	for (size_t i = 0; i < root->range_count; i++) {
		for (uint64_t at = root->ranges[i].start; at < root->ranges[i].end;
		     at = stack.end) {
			TRY(find_stack(builder, at, &stack));
			if (inline_stack_root(&stack) == root &&
			    !sample_site_of(&builder->sites, stack.innermost))
				return TW_ENOMEM;
		}
	}
	return TW_OK;
}

static enum tw_status add_entries(struct builder *builder, const struct function_instance *root,
				  uint64_t count)
{
	struct sample_function *function = sample_function_of(&builder->sites, root);

	if (!function)
		return TW_ENOMEM;
	function->entries = add_saturating(function->entries, count);
	return TW_OK;
}

static enum tw_status add_instruction(struct builder *builder, const struct inline_stack *stack,
				      const struct counted_instruction *instruction)
{
	const struct function_instance *root = inline_stack_root(stack);
	struct inline_frame frame = stack->innermost;

	TRY(list_sites(builder, root));

	struct sample_function *function = sample_function_of(&builder->sites, frame.function);
	struct sample_site *site = sample_site_of(&builder->sites, frame);
	uint32_t factor = duplication_factor(builder->profile, frame.at.discriminator);

	if (!function || !site)
		return TW_ENOMEM;
	site->count = MAX(site->count, multiply_saturating(instruction->count, factor));
	function->total = add_saturating(
		function->total, multiply_saturating(instruction->count, instruction->size));
	/* No edge leads to an interrupt handler, or comes from a caller whose code is missing. */
	if (!builder->request->sampled && instruction->address == root->entry)
		return add_entries(builder, root, instruction->count);
	return TW_OK;
}

static enum tw_status add_instructions(struct builder *builder)
{
	struct inline_stack stack = { 0 };

	ARRAY_FOR(instruction, &builder->executed.instructions) {
		if (instruction->address >= stack.end)
			TRY(find_stack(builder, instruction->address, &stack));
		if (stack.innermost.function)
			TRY(add_instruction(builder, &stack, instruction));
	}
	return TW_OK;
}

/* The function that an edge leads to the entry of, or NULL. */
static enum tw_status find_callee(struct builder *builder, const struct tw_branch_count *edge,
				  const struct function_instance **callee)
{
	struct inline_stack stack = { 0 };

	if (edge->to_binary == builder->binary)
		TRY(find_stack(builder, edge->to, &stack));
	*callee = inline_stack_root(&stack);
	if (*callee && (*callee)->entry != edge->to)
		*callee = NULL;
	return TW_OK;
}

/* Is it a loop back to the entry, or the way into a part that GCC has split off its caller? */
static bool stays_in_function(const struct builder *builder,
			      const struct counted_instruction *branch,
			      const struct function_instance *caller,
			      const struct function_instance *callee)
{
	if (!caller || branch->waypoint != TW_WAYPOINT_DIRECT)
		return false;
	if (caller == callee)
		return !(branch->branch_flags & TW_BRANCH_CALL);
	if (caller->name != callee->name)
		return false;

	const struct tw_symbol *symbol = tw_binary_symbol(builder->binary, callee->entry);

	return symbol && strstr(symbol->name, ".part.");
}

static enum tw_status add_target(struct builder *builder, struct inline_frame frame,
				 const char *name, uint64_t count)
{
	struct sample_site *site = sample_site_of(&builder->sites, frame);

	return name && site && ARRAY_PUSH(&site->targets, (struct call_target){ name, count })
		       ? TW_OK
		       : TW_ENOMEM;
}

/* Without its targets in other code, a site's own would seem to have all of its calls. */
static enum tw_status add_foreign_target(struct builder *builder, struct inline_frame frame,
					 const struct tw_branch_count *edge)
{
	const struct tw_symbol *symbol =
		edge->to_binary ? tw_binary_symbol(edge->to_binary, edge->to) : NULL;
	struct instance_range own = { 0 };

	if (!symbol || symbol->address != edge->to)
		return TW_OK;
	/* A jump table can lead to a function's cold part, which has a symbol. */
	if (edge->to_binary == builder->binary)
		TRY(function_instances_find(&builder->lines, builder->binary, edge->to, &own));
	return own.instance ? TW_OK
			    : add_target(builder, frame, sample_name(&builder->sites, symbol->name),
					 edge->count);
}

static enum tw_status add_call(struct builder *builder, const struct tw_branch_count *edge,
			       const struct counted_instruction *branch)
{
	bool is_indirect = branch->waypoint == TW_WAYPOINT_INDIRECT;
	const struct function_instance *callee;
	struct inline_stack from;

	TRY(find_callee(builder, edge, &callee));
	if (!callee && !is_indirect)
		return TW_OK;
	TRY(find_stack(builder, edge->from, &from));
	if (!callee)
		return from.innermost.function ? add_foreign_target(builder, from.innermost, edge)
					       : TW_OK;

	struct sample_function *function = sample_function_of(&builder->sites, callee);

	if (!function)
		return TW_ENOMEM;
	if (stays_in_function(builder, branch, inline_stack_root(&from), callee)) {
		if (!builder->request->sampled)
			function->entries -= MIN(function->entries, edge->count);
		return TW_OK;
	}
	if (builder->request->sampled)
		TRY(add_entries(builder, callee, edge->count));
	/* GCC would take a direct call for a target of an indirect one on the same line. */
	if (!from.innermost.function ||
	    (!is_indirect && builder->profile->reader.family == COMPILER_GCC))
		return TW_OK;
	return add_target(builder, from.innermost, function->name, edge->count);
}

static enum tw_status add_calls(struct builder *builder)
{
	const struct tw_binary_counts *counts = builder->request->counts;

	for (size_t i = 0; i < counts->branch_count; i++) {
		const struct tw_branch_count *edge = &counts->branches[i];
		const struct counted_instruction *branch =
			executed_at(&builder->executed, edge->from);
		struct counted_instruction sample;

		if (!branch) {
			TRY(executed_decode(&builder->executed, TW_ISA_A64, edge->from, &sample));
			branch = &sample;
		}
		if (!(branch->branch_flags & (TW_BRANCH_RETURN | TW_BRANCH_EXCEPTION_RETURN)))
			TRY(add_call(builder, edge, branch));
	}
	return TW_OK;
}

static enum tw_status add_incoming_calls(struct builder *builder)
{
	const struct function_instance *callee;
	size_t count;
	const struct tw_branch_count *const *incoming =
		incoming_edges_of(builder->request->incoming, builder->binary, &count);

	for (size_t i = 0; i < count; i++) {
		TRY(find_callee(builder, incoming[i], &callee));
		if (callee)
			TRY(add_entries(builder, callee, incoming[i]->count));
	}
	return TW_OK;
}

/* A binary can hold the work of several compilers. That of its commonest line counts. */
static enum tw_status choose_compilers(struct builder *builder)
{
	struct sample_profile *profile = builder->profile;
	struct compiler producer;
	uint64_t most = 0, unused;

	ARRAY_FOR(instruction, &builder->executed.instructions) {
		if (instruction->count <= most)
			continue;
		TRY(producer_find(&builder->lines, builder->binary, instruction->address,
				  &producer));
		if (producer.family != COMPILER_UNKNOWN) {
			most = instruction->count;
			profile->producer = producer;
		}
	}
	profile->reader = builder->request->reader;
	if (profile->reader.family == COMPILER_GCC && !profile->reader.version)
		profile->reader.version =
			profile->producer.version ? profile->producer.version : DEFAULT_GCC_VERSION;
	profile->is_flow_sensitive =
		binary_symbol_value(builder->binary, "__llvm_fs_discriminator__", &unused);
	return TW_OK;
}

static enum tw_status build(struct builder *builder)
{
	const struct sample_request *request = builder->request;

	TRY(executed_init_samples(&builder->executed, request->counts, request->sampled));
	TRY(choose_compilers(builder));
	TRY(add_instructions(builder));
	TRY(add_calls(builder));
	if (request->sampled)
		TRY(add_incoming_calls(builder));
	sample_profile_finish(builder->profile);
	return TW_OK;
}

enum tw_status sample_profile_make(struct sample_profile *profile,
				   const struct sample_request *request)
{
	const struct tw_binary *binary = request->counts->binary;
	struct builder builder = { request, binary, profile,
				   .sites = { .profile = profile, .binary = binary } };

	*profile = (struct sample_profile){ 0 };

	enum tw_status status = build(&builder);

	executed_free(&builder.executed);
	table_free(&builder.listed);
	sample_sites_free(&builder.sites);
	source_lines_free(&builder.lines);
	return status;
}
