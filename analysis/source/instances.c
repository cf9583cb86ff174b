#include "analysis/source/instances.h"

#include "analysis/source/debug_info.h"

#include <dwarf.h>

/* Scopes inside scopes. Compilers inline a few dozen deep; what lies deeper counts as its parent.
 */
enum {
	MAX_SCOPE_DEPTH = 256
};

struct reading {
	struct function_instances *instances;
	struct source_lines *lines;
	const struct debug_info *info;
};

/* The number of a file means something only in the unit that holds the attribute. */
static enum tw_status read_position(struct reading *reading, Dwarf_Die *die, unsigned file_name,
				    unsigned line_name, struct source_position *position)
{
	Dwarf_Attribute file, other;
	Dwarf_Word index, line;
	Dwarf_Files *files;
	Dwarf_Die unit;

	if (dwarf_formudata(dwarf_attr_integrate(die, file_name, &file), &index) ||
	    dwarf_formudata(dwarf_attr_integrate(die, line_name, &other), &line) || !line ||
	    line > INT32_MAX || !dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
	    dwarf_getsrcfiles(&unit, &files, NULL))
		return TW_OK;

	const char *name = dwarf_filesrc(files, index, NULL, NULL);

	if (!name)
		return TW_OK;
	position->line = (uint32_t)line;
	position->file = source_paths_add(
		&reading->lines->paths,
		dwarf_formstring(dwarf_attr_integrate(&unit, DW_AT_comp_dir, &other)), name);
	return position->file ? TW_OK : TW_ENOMEM;
}

static const char *name_of(Dwarf_Die *die)
{
	static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
	Dwarf_Attribute attribute;
	const char *name = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(names) && !name; i++)
		name = dwarf_formstring(dwarf_attr_integrate(die, names[i], &attribute));
	return name;
}

static enum tw_status add_ranges(struct reading *reading, Dwarf_Die *die)
{
	struct function_instances *instances = reading->instances;
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (start < end && debug_info_is_live(reading->info, start) &&
		    !ARRAY_PUSH(&instances->ranges,
				(struct instance_range){ start, end, instances->instances.count }))
			return TW_ENOMEM;
	return TW_OK;
}

/* Returns TW_END if it has no code. */
static enum tw_status add_instance(struct reading *reading, Dwarf_Die *die, size_t caller)
{
	struct function_instances *instances = reading->instances;
	struct function_instance instance = { .caller = caller };
	size_t first = instances->ranges.count;

	TRY(add_ranges(reading, die));
	if (instances->ranges.count == first)
		return TW_END;
	instance.name = name_of(die);
	if (dwarf_entrypc(die, &instance.entry))
		instance.entry = instances->ranges.items[first].start;
	TRY(read_position(reading, die, DW_AT_decl_file, DW_AT_decl_line, &instance.declared));
	if (caller != NO_INSTANCE)
		TRY(read_position(reading, die, DW_AT_call_file, DW_AT_call_line,
				  &instance.called));
	return ARRAY_PUSH(&instances->instances, instance) ? TW_OK : TW_ENOMEM;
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
		*around = NO_INSTANCE;
	else if (tag != DW_TAG_inlined_subroutine || *around == NO_INSTANCE)
		return TW_OK;

	enum tw_status status = add_instance(reading, die, *around);

	if (status == TW_OK)
		*around = reading->instances->instances.count - 1;
	return status == TW_END ? TW_OK : status;
}

static enum tw_status read_unit(struct reading *reading, Dwarf_Die unit)
{
	struct {
		Dwarf_Die die;
		size_t instance;
	} path[MAX_SCOPE_DEPTH];

	path[0].die = unit;
	for (size_t depth = 0;;) {
		Dwarf_Die *die = &path[depth].die;

		path[depth].instance = depth ? path[depth - 1].instance : NO_INSTANCE;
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

static int compare_ranges(const void *left, const void *right)
{
	const struct instance_range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start)
				    : COMPARE(a->instance, b->instance);
}

enum tw_status function_instances_read(struct function_instances *instances,
				       struct source_lines *lines, const struct tw_binary *binary)
{
	struct debug_info *info = debug_info_of(lines, binary);
	struct reading reading = { instances, lines, info };

	if (!info)
		return TW_ENOMEM;
	memory_watch();
	ARRAY_FOR(unit, &info->units)
		TRY(read_unit(&reading, debug_unit_scopes(info, unit)));
	if (memory_ran_out())
		return TW_ENOMEM;
	ARRAY_SORT(&instances->ranges, compare_ranges);
	return ARRAY_RESERVE(&instances->open_ranges, instances->ranges.count) ? TW_OK : TW_ENOMEM;
}

const struct function_instance *function_instances_at(struct function_instances *instances,
						      uint64_t address)
{
	const struct instance_range *ranges = instances->ranges.items;

	while (instances->next_range < instances->ranges.count &&
	       ranges[instances->next_range].start <= address)
		instances->open_ranges.items[instances->open_ranges.count++] =
			instances->next_range++;
	for (; instances->open_ranges.count; instances->open_ranges.count--) {
		const struct instance_range *range = &ranges[*ARRAY_LAST(&instances->open_ranges)];

		if (address < range->end)
			return &instances->instances.items[range->instance];
	}
	return NULL;
}

void function_instances_free(struct function_instances *instances)
{
	ARRAY_FREE(&instances->instances);
	ARRAY_FREE(&instances->ranges);
	ARRAY_FREE(&instances->open_ranges);
}
