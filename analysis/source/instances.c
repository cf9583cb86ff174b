#include "analysis/source/instances.h"

#include "analysis/source/debug_info.h"
#include "base/sort.h"

#include <dwarf.h>

enum {
	/* Compilers inline a few dozen deep. What lies deeper counts as its parent. */
	MAX_SCOPE_DEPTH = 256,
	AT_GNU_DISCRIMINATOR = 0x2136, /* which libdw's header lacks */
};

/* One unit, being read. Its instances still move, so they go by number: 1 + an index, or 0. */
struct reading {
	struct source_lines *lines;
	const struct debug_info *info;
	struct debug_unit *unit;
	ARRAY(size_t) callers; /* of each instance */
	struct table origins;  /* an inline function's DIE to its first instance */
	struct table files;    /* a unit and a file's number there to 1 + an index into paths */
	ARRAY(const char *) paths;
};

/* 0 if it is missing, or makes no sense. */
static uint32_t number_in(Dwarf_Attribute *attribute)
{
	Dwarf_Word number;

	return dwarf_formudata(attribute, &number) || number > UINT32_MAX ? 0 : (uint32_t)number;
}

static const char *text_of(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

/* The number of a file means something only in the unit that holds the attribute. */
static enum tw_status read_file(struct reading *reading, Dwarf_Attribute *file, const char **path)
{
	const char *name = NULL;
	Dwarf_Files *files;
	Dwarf_Word index;
	Dwarf_Die unit;

	if (dwarf_formudata(file, &index))
		return TW_OK;

	size_t number =
		TABLE_NUMBER(&reading->files, (uintptr_t)file->cu, index, &reading->paths, NULL);

	if (!number)
		return TW_ENOMEM;
	*path = reading->paths.items[number - 1];
	if (!*path && dwarf_cu_die(file->cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) &&
	    !dwarf_getsrcfiles(&unit, &files, NULL))
		name = dwarf_filesrc(files, index, NULL, NULL);
	if (!name)
		return TW_OK;
	*path = reading->paths.items[number - 1] =
		source_paths_add(&reading->lines->paths, text_of(&unit, DW_AT_comp_dir), name);
	return *path ? TW_OK : TW_ENOMEM;
}

static enum tw_status read_position(struct reading *reading, Dwarf_Die *die, unsigned file_name,
				    unsigned line_name, struct source_position *position)
{
	Dwarf_Attribute attribute;

	position->line = number_in(dwarf_attr_integrate(die, line_name, &attribute));
	if (!position->line)
		return TW_OK;
	return read_file(reading, dwarf_attr_integrate(die, file_name, &attribute),
			 &position->file);
}

static enum tw_status read_function(struct reading *reading, Dwarf_Die *die,
				    struct function_instance *instance)
{
	instance->name = text_of(die, DW_AT_name);
	instance->linkage_name = text_of(die, DW_AT_linkage_name);
	if (!instance->linkage_name)
		instance->linkage_name = text_of(die, DW_AT_MIPS_linkage_name);
	return read_position(reading, die, DW_AT_decl_file, DW_AT_decl_line, &instance->declared);
}

/* What an inline function is called is looked up once, for all its instances. */
static enum tw_status read_inlined(struct reading *reading, Dwarf_Die *die,
				   struct function_instance *instance)
{
	Dwarf_Attribute attribute;
	Dwarf_Die origin;

	if (!dwarf_formref_die(dwarf_attr(die, DW_AT_abstract_origin, &attribute), &origin))
		origin = *die;

	uint64_t *first = table_put(&reading->origins, (uintptr_t)origin.addr, 0);

	if (!first)
		return TW_ENOMEM;
	if (*first) {
		*instance = reading->unit->instances.items[*first - 1];
	} else {
		*first = reading->unit->instances.count + 1;
		TRY(read_function(reading, &origin, instance));
	}
	instance->called = (struct source_position){
		.discriminator = number_in(dwarf_attr(die, AT_GNU_DISCRIMINATOR, &attribute))
	};
	return read_position(reading, die, DW_AT_call_file, DW_AT_call_line, &instance->called);
}

/* GNU as sets bit 0 in the bounds of a T32 function. */
static uint64_t without_thumb_bit(uint64_t address)
{
	return address & ~UINT64_C(1);
}

/* Returns TW_END if it has no code. */
static enum tw_status add_instance(struct reading *reading, Dwarf_Die *die, size_t caller)
{
	struct debug_unit *unit = reading->unit;
	struct function_instance instance = { 0 };
	size_t first = unit->code.count;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start < end && debug_info_is_live(reading->info, start) &&
		    !ARRAY_PUSH(&unit->code, (struct code_range){ without_thumb_bit(start),
								  without_thumb_bit(end) }))
			return TW_ENOMEM;
	if (unit->code.count == first)
		return TW_END;
	TRY((caller ? read_inlined : read_function)(reading, die, &instance));
	instance.range_count = unit->code.count - first;
	if (dwarf_entrypc(die, &instance.entry))
		instance.entry = unit->code.items[first].start;
	instance.entry = without_thumb_bit(instance.entry);
	return ARRAY_PUSH(&reading->callers, caller) && ARRAY_PUSH(&unit->instances, instance)
		       ? TW_OK
		       : TW_ENOMEM;
}

/*
 * Adds the instance that a DIE is, if it is one. *around, the instance that holds the DIE, becomes
 * the one that holds its children. What is inlined into a function that the linker discarded is
 * left out.
 */
static enum tw_status enter(struct reading *reading, Dwarf_Die *die, size_t *around)
{
	int tag = dwarf_tag(die);

	if (tag == DW_TAG_subprogram)
		*around = 0;
	else if (tag != DW_TAG_inlined_subroutine || !*around)
		return TW_OK;

	enum tw_status status = add_instance(reading, die, *around);

	if (status == TW_OK)
		*around = reading->unit->instances.count;
	return status == TW_END ? TW_OK : status;
}

static enum tw_status read_scopes(struct reading *reading, Dwarf_Die unit)
{
	struct {
		Dwarf_Die die;
		size_t instance;
	} path[MAX_SCOPE_DEPTH];

	path[0].die = unit;
	for (size_t depth = 0;;) {
		Dwarf_Die *die = &path[depth].die;

		path[depth].instance = depth ? path[depth - 1].instance : 0;
		TRY(enter(reading, die, &path[depth].instance));
		if (depth + 1 < MAX_SCOPE_DEPTH && !dwarf_child(die, &path[depth + 1].die)) {
			depth++;
			continue;
		}
		while (depth && dwarf_siblingof(&path[depth].die, &path[depth].die))
			depth--;
		if (!depth)
			return TW_OK;
	}
}

/* The outer before the inner, which is their order in the DWARF. */
static int compare_ranges(const void *left, const void *right)
{
	const struct instance_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start)
				    : COMPARE(a->instance, b->instance);
}

/*
 * Parts sorted ranges, so that each address has the one that began last. Those that are open form
 * a stack, which takes the place of those that have been read.
 */
static enum tw_status keep_innermost(struct debug_unit *unit, struct instance_range *ranges,
				     size_t count)
{
	uint64_t at = 0;

	for (size_t next = 0, open = 0; next <= count; next++) {
		uint64_t until = next < count ? ranges[next].start : UINT64_MAX;

		while (open && at < until) {
			const struct instance_range *top = &ranges[open - 1];
			struct instance_range part = { at, MIN(top->end, until), top->instance };

			if (at < part.end && !ARRAY_PUSH(&unit->innermost, part))
				return TW_ENOMEM;
			at = MAX(at, part.end);
			open -= top->end <= until;
		}
		at = until;
		if (next < count)
			ranges[open++] = ranges[next];
	}
	return TW_OK;
}

/* Turns numbers into pointers, and indexes the instances by address. */
static enum tw_status link_instances(const struct reading *reading)
{
	struct debug_unit *unit = reading->unit;
	struct instance_range *ranges = calloc(unit->code.count + 1, sizeof(*ranges));
	enum tw_status status = TW_ENOMEM;
	size_t count = 0;

	if (!ranges)
		return TW_ENOMEM;
	for (size_t i = 0; i < reading->callers.count; i++) {
		struct function_instance *instance = &unit->instances.items[i];
		size_t caller = reading->callers.items[i];

		instance->caller = caller ? &unit->instances.items[caller - 1] : NULL;
		instance->ranges = &unit->code.items[count];
		for (size_t j = 0; j < instance->range_count; j++)
			ranges[count++] =
				(struct instance_range){ instance->ranges[j].start,
							 instance->ranges[j].end, instance };
	}
	if (sort_by_first_word(ranges, count, sizeof(*ranges), compare_ranges))
		status = keep_innermost(unit, ranges, count);
	free(ranges);
	return status;
}

static enum tw_status read_unit(struct source_lines *lines, const struct debug_info *info,
				struct debug_unit *unit)
{
	if (unit->has_read_instances)
		return TW_OK;
	unit->has_read_instances = true;
	memory_watch();

	struct reading reading = { .lines = lines, .info = info, .unit = unit };
	enum tw_status status = read_scopes(&reading, debug_unit_scopes(info, unit));

	if (status == TW_OK)
		status = memory_ran_out() ? TW_ENOMEM : link_instances(&reading);
	ARRAY_FREE(&reading.callers);
	ARRAY_FREE(&reading.paths);
	table_free(&reading.origins);
	table_free(&reading.files);
	return status;
}

enum tw_status function_instances_find(struct source_lines *lines, const struct tw_binary *binary,
				       uint64_t address, struct instance_range *found)
{
	struct debug_info *info = debug_info_of(lines, binary);
	size_t index;

	if (!info)
		return TW_ENOMEM;
	*found = (struct instance_range){ .start = address };

	struct debug_unit *unit = debug_unit_at(info, address, &found->end);

	if (!unit)
		return TW_OK;
	TRY(read_unit(lines, info, unit));
	PARTITION_POINT(index, unit->innermost.count, unit->innermost.items[index].end <= address);
	if (index == unit->innermost.count)
		return TW_OK;

	const struct instance_range *range = &unit->innermost.items[index];

	if (range->start <= address)
		found->instance = range->instance;
	found->end = MIN(found->end, found->instance ? range->end : range->start);
	return TW_OK;
}

enum tw_status function_instances_walk(struct source_lines *lines, const struct tw_binary *binary,
				       instance_visitor *visit, void *context)
{
	struct debug_info *info = debug_info_of(lines, binary);

	if (!info)
		return TW_ENOMEM;
	ARRAY_FOR(unit, &info->units) {
		TRY(read_unit(lines, info, unit));
		for (size_t i = unit->instances.count; i--;)
			TRY(visit(context, &unit->instances.items[i]));
	}
	return TW_OK;
}
