/* Maps the kernel and its modules, with code from kcore where the capture has it. */
#include "base/midr.h"
#include "base/sort.h"
#include "decoder/etm4/config.h"
#include "formats/read/perf/recording.h"

#include <limits.h>
#include <stdio.h>

#define MIDR_CORTEX_A53	     0x410fd030
#define MIDR_KRYO_2XX_SILVER 0x510f8010

struct kcore_path {
	char text[PATH_MAX + sizeof("/kcore_dir/kcore")];
};

static void find_kcore(const struct recording *recording, struct kcore_path *path)
{
	snprintf(path->text, sizeof(path->text), "%s/kcore_dir/kcore", recording->input->name);
}

static enum tw_status map_shared(struct recording *recording, uint64_t time, struct mapping mapping)
{
	mapping.anchor = ANCHOR_ADDRESS;
	mapping.memory_spaces = recording->kernel_spaces;
	TRY(perf_name_kernel_code(recording, &mapping));
	return spaces_map(recording->capture->spaces, PID_SHARED, time, &mapping);
}

/* All of it, at run-time addresses, for the code that no record names. */
static enum tw_status map_kcore(struct recording *recording)
{
	struct kcore_path path;

	find_kcore(recording, &path);
	recording->kcore = binary_new(path.text);
	if (!recording->kcore)
		return TW_ENOMEM;

	const struct binary_image *image = binary_load(recording->kcore);

	for (size_t i = 0; i < image->segment_count; i++) {
		const struct segment *segment = &image->segments[i];

		TRY(map_shared(recording, 0,
			       (struct mapping){
				       .start = segment->address,
				       .last = add_saturating(segment->address, segment->size - 1),
				       .origin = segment->address,
				       .binary = recording->kcore }));
	}
	return image->state == BINARY_NO_MEMORY ? TW_ENOMEM : TW_OK;
}

struct module_start {
	uint64_t start;
	struct change *map;
};

/* A module's recorded size has its data too. From Linux 6.4 on, that lies elsewhere. */
static enum tw_status end_modules_at_the_next(struct recording *recording)
{
	ARRAY(struct module_start) modules = { 0 };
	bool ok = true;

	ARRAY_FOR(map, &recording->changes)
		if (map->kind == CHANGE_KERNEL_MAP && !maps_vmlinux(map))
			ok = ok && ARRAY_PUSH(&modules, (struct module_start){ map->start, map });
	ok = ok && sort_by_first_word(modules.items, modules.count, sizeof(*modules.items), NULL);
	for (size_t i = 1; ok && i < modules.count; i++) {
		struct change *map = modules.items[i - 1].map, *next = modules.items[i].map;

		if (next->time == map->time && next->start > map->start)
			map->last = MIN(map->last, next->start - 1);
	}
	ARRAY_FREE(&modules);
	return ok ? TW_OK : TW_ENOMEM;
}

enum tw_status perf_prepare_kernel(struct recording *recording)
{
	const struct tw_unit *unit = &recording->model.info;

	/* If the kernel runs at EL2, what runs at EL1 is a guest, with other code. */
	recording->kernel_spaces = MEMORY_ANY;
	if (etm_is_protocol(unit->protocol) && etm_config_of(unit).thread_field == THREAD_IN_VMID)
		recording->kernel_spaces =
			MEMORY_SECURE_EL2 | MEMORY_NON_SECURE_EL2 | MEMORY_REALM_EL2;
	TRY(end_modules_at_the_next(recording));
	return recording->input->is_folder ? map_kcore(recording) : TW_OK;
}

/* The code as it ran, patches and all, under the name and at the addresses of its file. */
static enum tw_status map_from_kcore(struct recording *recording, uint64_t time,
				     struct mapping mapping, const struct segment *segment)
{
	uint64_t skipped = mapping.start - segment->address;
	uint64_t size = MIN(mapping.last - mapping.start, segment->size - skipped - 1) + 1;
	struct kcore_path path;
	enum tw_status status;

	find_kcore(recording, &path);
	mapping.last = mapping.start + (size - 1);
	mapping.binary = binary_from_image(tw_binary_path(mapping.binary), path.text,
					   segment->offset + skipped, size, mapping.origin);
	status = mapping.binary ? map_shared(recording, time, mapping) : TW_ENOMEM;
	binary_release(mapping.binary);
	return status;
}

/* A recorder can start its map at a symbol that has code before it. */
static void take_in_earlier_code(struct mapping *mapping)
{
	const struct segment *segment = binary_segment(mapping->binary, mapping->origin);
	uint64_t earlier = segment ? MIN(mapping->origin - segment->address, mapping->start) : 0;

	mapping->start -= earlier;
	mapping->origin -= earlier;
}

/* Undoes KASLR. Without vmlinux, addresses stay as they were at run time. */
static enum tw_status place_kernel(struct recording *recording, const struct change *map,
				   struct mapping *mapping)
{
	const char *path = capture_string(recording->capture, PERF_KERNEL_NAME);
	const char *symbol = map->name + strlen(PERF_KERNEL_NAME);
	struct code_hints *hints = &recording->capture->hints;
	uint64_t linked;

	mapping->binary = path ? perf_binary(recording, path, map->build_id) : NULL;
	if (!mapping->binary)
		return TW_ENOMEM;
	hints->kernel = mapping->binary;
	hints->kernel_start = map->start && map->offset ? map->offset : map->start;
	hints->kernel_from_head = strcmp(symbol, "_text") == 0;
	/* A recorder that may not see the kernel's addresses gives zero. */
	if (!map->start) {
		mapping->start = KERNEL_HALF;
		mapping->last = UINT64_MAX;
	}
	mapping->origin = mapping->start;
	/*
	 * Linux perf gives the symbol's address as the offset; the others start the map at .text.
	 */
	if (map->offset && binary_symbol_value(mapping->binary, symbol, &linked))
		mapping->origin = mapping->start - (map->offset - linked);
	else if (map->start && strcmp(symbol, "_text") != 0 &&
		 binary_section_address(mapping->binary, ".text", &linked))
		mapping->origin = linked;
	return TW_OK;
}

/*
 * Linux works around erratum 843419 on Cortex-A53, and on the Kryo 2XX Silver that is built on it.
 */
static bool may_have_erratum_843419(uint64_t midr)
{
	return midr_model(midr) == MIDR_CORTEX_A53 || midr_model(midr) == MIDR_KRYO_2XX_SILVER;
}

/* Where the recorder says that a module's .text lies, from its base; NULL if it does not. */
static const uint64_t *told_text(const struct recording *recording, const struct change *map)
{
	const uint64_t *told = table_find(&recording->module_texts, string_id(map->name), 0);

	return told && *told <= map->last - map->start ? told : NULL;
}

/*
 * For that erratum the kernel aligns sections further and enlarges the PLT, if it was built to and
 * the CPU's revision needs it. So only .text stays mapped. False if even that may have moved.
 */
static bool keep_unmoved_code(const struct recording *recording, const struct change *map,
			      struct mapping *mapping)
{
	const struct code_file *file = binary_code_file(mapping->binary);
	GElf_Shdr text;

	if (file->header.e_machine != EM_AARCH64 || recording->kind != PERF_TRACE_CORESIGHT ||
	    !may_have_erratum_843419(perf_midr(recording)))
		return true;
	if ((file->module.start && !told_text(recording, map)) ||
	    !code_file_section(file, ".text", &text) || !text.sh_size)
		return false;
	mapping->start -= mapping->origin;
	mapping->origin = 0;
	mapping->last = MIN(mapping->last, add_saturating(mapping->start, text.sh_size - 1));
	return true;
}

/* A module's addresses are offsets from its .text, which the recorder may have placed. */
static enum tw_status place_module(struct recording *recording, const struct change *map,
				   struct mapping *mapping)
{
	const uint64_t *told = told_text(recording, map);
	struct module_layout layout = { 0 };

	mapping->binary = perf_binary(recording, map->name, map->build_id);
	if (!mapping->binary)
		return TW_ENOMEM;
	if (recording->traces_kernel)
		layout = binary_code_file(mapping->binary)->module;

	uint64_t text = told ? *told : -layout.start;
	uint64_t before = MIN(text, -layout.start);

	mapping->start += text - before;
	mapping->origin = -before;
	return TW_OK;
}

/* The kernel writes code into a module that its file has no room for, such as ftrace's stubs. */
static enum tw_status lay_kcore_over(struct recording *recording, uint64_t time,
				     struct mapping mapping, const struct segment *live)
{
	uint64_t skipped = mapping.start - live->address;

	mapping.last = mapping.start + MIN(mapping.last - mapping.start, live->size - skipped - 1);
	mapping.bytes = live->bytes + skipped;
	mapping.anchor = ANCHOR_ADDRESS;
	mapping.memory_spaces = recording->kernel_spaces;
	if (!binary_fetch(recording->kcore, mapping.bytes, mapping.last - mapping.start + 1))
		return TW_OK;
	return spaces_map(recording->capture->spaces, PID_SHARED, time, &mapping);
}

static bool has_file(const struct mapping *mapping, bool is_kernel)
{
	return is_kernel ? binary_segment(mapping->binary, mapping->origin) != NULL
			 : binary_load(mapping->binary)->is_elf;
}

enum tw_status perf_map_kernel(struct recording *recording, const struct change *map)
{
	struct mapping mapping = { .start = map->start, .last = map->last };
	const bool is_kernel = maps_vmlinux(map);

	if (is_kernel)
		TRY(place_kernel(recording, map, &mapping));
	else if (map->start)
		TRY(place_module(recording, map, &mapping));
	else /* a module whose address was hidden, or simpleperf's [bpf], which claims all memory */
		return TW_OK;

	const struct segment *live =
		recording->kcore ? binary_segment(recording->kcore, mapping.start) : NULL;
	const bool is_part = recording->traces_kernel && has_file(&mapping, is_kernel);

	if (live && !is_part)
		return map_from_kcore(recording, map->time, mapping, live);
	if (is_part && !is_kernel && !live && !keep_unmoved_code(recording, map, &mapping))
		return TW_OK;
	if (is_part)
		TRY(perf_add_kernel_part(recording, &mapping));
	if (is_kernel)
		take_in_earlier_code(&mapping);
	TRY(map_shared(recording, map->time, mapping));
	return live && !is_kernel ? lay_kcore_over(recording, map->time, mapping, live) : TW_OK;
}
