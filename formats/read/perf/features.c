/* The sections after the data: build IDs, the CPU's model, and what each recorder adds. */
#include "formats/read/perf/recording.h"

#include <stdio.h>

const char *perf_note_build_id(struct recording *recording, const char *path, const uint8_t *id,
			       size_t size)
{
	char hex[2 * PERF_BUILD_ID_SIZE + 1] = "";
	const char *copy;

	for (size_t i = 0; i < MIN(size, PERF_BUILD_ID_SIZE); i++)
		snprintf(&hex[2 * i], 3, "%02x", id[i]);
	if (!hex[strspn(hex, "0")])
		return "";
	copy = capture_string(recording->capture, hex);
	return copy && TABLE_NUMBER(&recording->build_id_of_path, string_id(path), 0,
				    &recording->build_ids, copy)
		       ? copy
		       : NULL;
}

const char *perf_build_id(const struct recording *recording, const char *path)
{
	const uint64_t *index = table_find(&recording->build_id_of_path, string_id(path), 0);

	return index ? recording->build_ids.items[*index - 1] : "";
}

enum tw_status perf_take_build_id(struct recording *recording, struct record *record)
{
	struct reader *body = &record->body;

	reader_u32(body); /* the machine */

	const uint8_t *id = reader_bytes(body, PERF_BUILD_ID_SIZE);
	const uint8_t *size = reader_bytes(body, sizeof(uint32_t));
	const char *path = reader_string(body);

	if (body->failed ||
	    (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) >= PERF_RECORD_MISC_GUEST_KERNEL)
		return TW_OK;
	path = capture_string(recording->capture, path);
	if (!path || !perf_note_build_id(
			     recording, path, id,
			     record->misc & PERF_MISC_BUILD_ID_SIZE ? *size : PERF_BUILD_ID_SIZE))
		return TW_ENOMEM;
	return TW_OK;
}

static enum tw_status take_build_ids(struct recording *recording, struct reader contents)
{
	struct record entry;

	while (perf_next_record(&contents, &entry))
		TRY(perf_take_build_id(recording, &entry));
	return TW_OK;
}

static enum tw_status take_losses(struct recording *recording, struct reader contents)
{
	while (reader_left(&contents) && !contents.failed) {
		const char *cause = reader_sized_string(&contents);

		TRY(perf_lose(recording, TW_LOSS_MISSING_TRACE, 0,
			      *cause ? cause : "the recorder says so, in words that are damaged"));
	}
	return TW_OK;
}

static enum tw_status take_cpuid(struct recording *recording, struct reader contents)
{
	reader_u32(&contents); /* the size of the string */
	recording->midr = strtoull(reader_string(&contents), NULL, 16);
	return TW_OK;
}

/* The lowest function of a module has an address in .text, and an offset from the base. */
static enum tw_status note_module(struct recording *recording, const char *path, uint64_t address,
				  uint64_t offset)
{
	uint64_t *text = table_put(&recording->module_texts, string_id(path), 0);

	if (!text)
		return TW_ENOMEM;
	*text = offset >= address ? offset - address : 0;
	return TW_OK;
}

/* The lowest code of an ELF file has an address, and an offset in the file. */
static enum tw_status note_elf(struct recording *recording, const char *path, uint64_t address,
			       uint64_t offset)
{
	struct string_key key = string_key(path);
	uint64_t *shift;

	/* simpleperf writes zeros, or all ones, for a file that it could not read. */
	if (!address || offset == UINT64_MAX)
		return TW_OK;
	shift = table_put(&recording->capture->hints.shifts, key.a, key.b);
	if (shift)
		*shift = address - offset;
	return shift ? TW_OK : TW_ENOMEM;
}

static enum tw_status note_file(struct recording *recording, struct listed_file *file)
{
	char *copy = strndup((const char *)file->path.text, file->path.size);
	const char *path = copy ? capture_string(recording->capture, copy) : NULL;

	free(copy);
	if (!path)
		return TW_ENOMEM;
	if (file->has_offset && file->kind == LISTED_MODULE)
		TRY(note_module(recording, path, file->address, file->offset));
	if (file->has_offset && file->kind == LISTED_ELF)
		TRY(note_elf(recording, path, file->address, file->offset));
	return perf_keep_symbols(recording, path, file);
}

/* Of simpleperf. Each entry has a size, so a damaged one costs only itself. */
static enum tw_status take_list(struct recording *recording, struct reader list,
				listed_file_reader *read_file)
{
	while (reader_left(&list)) {
		struct listed_file file;
		enum tw_status status = read_file(&list, &file);

		if (status == TW_OK)
			status = note_file(recording, &file);
		symbol_list_free(&file.symbols);
		if (status == TW_ENOMEM)
			return status;
	}
	return TW_OK;
}

static enum tw_status take_files(struct recording *recording, struct reader contents)
{
	return take_list(recording, contents, read_simpleperf_file);
}

static enum tw_status take_files2(struct recording *recording, struct reader contents)
{
	return take_list(recording, contents, read_simpleperf_file2);
}

/* Nothing else tells of an address filter: perf's --filter, or simpleperf's --addr-filter. */
static enum tw_status take_command_line(struct recording *recording, struct reader words)
{
	recording->capture->is_filtered =
		memmem(words.data, words.size, "-filter", strlen("-filter"));
	return TW_OK;
}

static enum tw_status take_bpf_programs(struct recording *recording, struct reader contents)
{
	recording->bpf_programs.count = 0;
	bytes_put(&recording->bpf_programs, contents.data + contents.at, reader_left(&contents));
	return recording->bpf_programs.failed ? TW_ENOMEM : TW_OK;
}

static enum tw_status (*const takers[])(struct recording *, struct reader) = {
	[PERF_FEATURE_BUILD_ID] = take_build_ids,	  [PERF_FEATURE_CPUID] = take_cpuid,
	[PERF_FEATURE_CMDLINE] = take_command_line,	  [SIMPLEPERF_FEATURE_FILE] = take_files,
	[SIMPLEPERF_FEATURE_FILE2] = take_files2,	  [TRACEWALK_FEATURE_LOSSES] = take_losses,
	[PERF_FEATURE_BPF_PROG_INFO] = take_bpf_programs,
};

static bool is_taken(uint64_t feature)
{
	return feature < ARRAY_SIZE(takers) && takers[feature];
}

enum tw_status perf_take_feature(struct recording *recording, uint64_t feature,
				 struct reader contents)
{
	return is_taken(feature) ? takers[feature](recording, contents) : TW_OK;
}

/* What existed before a system-wide recording began, whatever times its records bear. */
static enum tw_status read_initial_maps(struct recording *recording, struct section section)
{
	enum tw_status status = perf_read_records(recording, section);

	ARRAY_FOR(change, &recording->changes)
		change->time = 0;
	recording->now = 0;
	return status == TW_END ? TW_OK : status;
}

/* Of a feature that the file has. Returns TW_END if the table is cut before it. */
static enum tw_status find_section(const struct recording *recording, unsigned feature,
				   struct bytes *scratch, struct section *section)
{
	struct section slot = { recording->data.offset + recording->data.size, PERF_SECTION_SIZE };

	for (unsigned earlier = 0; earlier < feature; earlier++)
		slot.offset += perf_has_feature(recording, earlier) ? PERF_SECTION_SIZE : 0;
	TRY(perf_load(recording, slot, scratch));

	struct reader place = perf_bytes(recording, scratch->items, scratch->count);

	*section = perf_section(&place);
	return TW_OK;
}

/* Returns TW_END at the first that is not all in the file. */
static enum tw_status read_each(struct recording *recording, struct bytes *bytes)
{
	for (unsigned feature = 0; feature < PERF_FEATURE_COUNT; feature++) {
		struct section section;

		if (!perf_has_feature(recording, feature))
			continue;
		TRY(find_section(recording, feature, bytes, &section));
		if (feature == PERF_FEATURE_AUXTRACE)
			recording->payload_index = section;
		if (feature == SIMPLEPERF_FEATURE_BRANCH_LIST)
			recording->branch_list = section;
		if (feature == SIMPLEPERF_FEATURE_INIT_MAP) {
			TRY(read_initial_maps(recording, section));
		} else if (is_taken(feature)) {
			TRY(perf_load(recording, section, bytes));
			TRY(takers[feature](recording,
					    perf_bytes(recording, bytes->items, bytes->count)));
		} else if (add_saturating(section.offset, section.size) > recording->file.size) {
			return TW_END;
		}
	}
	return TW_OK;
}

enum tw_status perf_read_features(struct recording *recording)
{
	struct bytes bytes = { 0 };
	enum tw_status status = recording->has_feature_table ? read_each(recording, &bytes) : TW_OK;

	ARRAY_FREE(&bytes);
	if (status != TW_END)
		return status;
	return perf_lose(recording, TW_LOSS_TRUNCATED_FILE, recording->file.size,
			 "the tables after the trace are cut, so build IDs may be missing");
}

static enum tw_status take_spe_info(struct recording *recording, struct reader words)
{
	if (recording->kind != PERF_TRACE_SPE || !reader_left(&words))
		return TW_OK;
	recording->info.count = 0;
	while (reader_left(&words) >= sizeof(uint64_t))
		if (!ARRAY_PUSH(&recording->info, htole64(reader_u64(&words))))
			return TW_ENOMEM;
	return TW_OK;
}

static bool has_same_code(const struct tw_binary *binary, struct reader image)
{
	const struct segment *code = binary_segment(binary, 0);

	return code && code->size <= image.size && binary_fetch(binary, code->bytes, code->size) &&
	       !memcmp(code->bytes, image.data, code->size);
}

static enum tw_status take_vdso(struct recording *recording, struct reader image)
{
	if (!reader_left(&image))
		return TW_OK;

	const char *name = capture_string(recording->capture, "[vdso]");
	const struct tw_binary *found = name ? perf_binary(recording, name, NULL) : NULL;

	if (!found)
		return TW_ENOMEM;
	/* A file with that code is better, as it has symbols. */
	if (has_same_code(found, image))
		return TW_OK;

	struct tw_binary *code =
		perf_own_binary(recording, binary_from_memory(name, image.data, image.size, 0));

	if (!code)
		return TW_ENOMEM;
	/* A 32-bit process has another vDSO under the same name. */
	ARRAY_FOR(change, &recording->changes)
		if (change->kind == CHANGE_USER_MAP && change->name == name &&
		    change->start > UINT32_MAX)
			change->code = code;
	return TW_OK;
}

/* One that is missing is taken as empty. So is one that is cut, which has been reported. */
static enum tw_status take_late(struct recording *recording, unsigned feature,
				enum tw_status (*take)(struct recording *, struct reader))
{
	struct bytes bytes = { 0 };
	struct section section;
	enum tw_status status = TW_END;

	if (recording->has_feature_table && perf_has_feature(recording, feature))
		status = find_section(recording, feature, &bytes, &section);
	if (status == TW_OK)
		status = perf_load(recording, section, &bytes);
	if (status >= TW_OK)
		status = take(recording, perf_bytes(recording, bytes.items,
						    status == TW_OK ? bytes.count : 0));
	ARRAY_FREE(&bytes);
	return status;
}

enum tw_status perf_read_late_features(struct recording *recording)
{
	if (recording->dialect == DIALECT_HIPERF)
		return take_late(recording, HIPERF_FEATURE_FILES, hiperf_take_files);
	TRY(take_late(recording, TRACEWALK_FEATURE_SPE_INFO, take_spe_info));
	return take_late(recording, TRACEWALK_FEATURE_VDSO, take_vdso);
}
