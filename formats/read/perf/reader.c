/* Reads the perf.data of Linux perf, simpleperf and hiperf. */
#include "decoder/stream/foreign_ids.h"
#include "formats/read/perf/recording.h"

#include <limits.h>
#include <stdio.h>

enum tw_status perf_lose(struct recording *recording, enum tw_loss_reason reason, uint64_t offset,
			 const char *detail)
{
	return losses_add(&recording->capture->losses, &(struct tw_loss){ .reason = reason,
									  .count = 1,
									  .detail = detail,
									  .offset = offset });
}

static bool is_magic(const uint8_t *bytes, size_t size)
{
	return size >= sizeof(uint64_t) && (load_le64(bytes) == PERF_MAGIC ||
					    load_le64(bytes) == __builtin_bswap64(PERF_MAGIC));
}

/* What perf record --kcore leaves is a folder. */
static enum tw_status open_in_folder(const char *folder, struct store *store,
				     struct tw_error *error)
{
	char path[PATH_MAX + sizeof("/data")];

	snprintf(path, sizeof(path), "%s/data", folder);
	return store_open(store, path, error);
}

static bool recognises(const struct input *input)
{
	uint8_t magic[sizeof(uint64_t)];
	struct store store;
	bool found;

	if (!input->is_folder)
		return is_magic(input->head, input->head_size);
	if (open_in_folder(input->name, &store, NULL))
		return false;
	found = !store_read(&store, 0, magic, sizeof(magic)) && is_magic(magic, sizeof(magic));
	store_close(&store);
	return found;
}

static enum tw_status open_file(struct recording *recording)
{
	const struct input *input = recording->input;
	struct tw_capture *capture = recording->capture;
	struct store store;

	if (input->is_folder) {
		TRY(open_in_folder(input->name, &store, input->error));
		TRY(capture_add_store(capture, &store));
	}
	recording->file_store = (uint32_t)capture->stores.count - 1;
	recording->file = *ARRAY_LAST(&capture->stores);
	return TW_OK;
}

static enum tw_status check_kind(const struct recording *recording, bool whole)
{
	const struct input *input = recording->input;

	if (recording->kind == PERF_TRACE_CORESIGHT || recording->kind == PERF_TRACE_SPE)
		return TW_OK;
	if (recording->kind)
		return FAIL(
			input->error, TW_EUNSUPPORTED,
			"%s: holds %s trace, not Arm's ETM, ETE or SPE; read it with perf script",
			input->name,
			recording->kind <= PERF_TRACE_INTEL_BTS ? "Intel" : "another kind of");
	if (!whole)
		return FAIL(
			input->error, TW_EFORMAT,
			"%s: is cut or damaged before any trace begins; copy or record it again",
			input->name);
	return FAIL(input->error, TW_EUNSUPPORTED,
		    "%s: is perf.data without Arm trace; record with perf record -e cs_etm//u "
		    "or -e arm_spe//",
		    input->name);
}

/* simpleperf record --decode-etm leaves this in place of the trace. */
static enum tw_status read_branch_list(const struct recording *recording)
{
	const struct input *input = recording->input;
	struct bytes bytes = { 0 };
	enum tw_status status = perf_load(recording, recording->branch_list, &bytes);

	if (status == TW_OK && bytes.count)
		status = branch_list_read(input, &bytes, recording->capture);
	else if (status >= TW_OK)
		status = FAIL(input->error, TW_EFORMAT,
			      "%s: holds a branch list in place of the trace, and that is cut or "
			      "empty; copy or record it again",
			      input->name);
	ARRAY_FREE(&bytes);
	return status;
}

static enum tw_status read_recording(struct recording *recording)
{
	enum tw_status status;

	TRY(open_file(recording));
	TRY(perf_read_header(recording));
	TRY(perf_read_features(recording));
	status = perf_read_records(recording, recording->data);
	if (status < TW_OK)
		return status;
	if (perf_has_feature(recording, SIMPLEPERF_FEATURE_BRANCH_LIST) &&
	    !recording->payloads.count)
		return read_branch_list(recording);
	TRY(check_kind(recording, status == TW_OK));
	TRY(perf_read_late_features(recording));
	TRY(perf_add_units(recording));
	TRY(perf_add_runs(recording));
	TRY(perf_add_spaces(recording));
	return find_foreign_ids(recording->capture);
}

static void free_recording(struct recording *recording)
{
	ARRAY_FOR(binary, &recording->binaries)
		binary_release(*binary);
	ARRAY_FOR(binary, &recording->given_programs)
		binary_release(*binary);
	ARRAY_FREE(&recording->given_programs);
	binary_release(recording->kcore);
	ARRAY_FREE(&recording->kernel_parts);
	table_free(&recording->part_of_binary);
	ARRAY_FOR(list, &recording->symbol_lists)
		symbol_list_free(list);
	ARRAY_FREE(&recording->symbol_lists);
	table_free(&recording->symbols_of_path);
	ARRAY_FREE(&recording->split_record);
	ARRAY_FREE(&recording->bpf_programs);
	ARRAY_FREE(&recording->jit_processes);
	table_free(&recording->jit_of_pid);
	kallsyms_free(&recording->kallsyms);
	ARRAY_FREE(&recording->trailers);
	ARRAY_FREE(&recording->build_ids);
	ARRAY_FREE(&recording->info);
	ARRAY_FREE(&recording->payloads);
	ARRAY_FREE(&recording->spans);
	ARRAY_FREE(&recording->changes);
	ARRAY_FREE(&recording->binaries);
	table_free(&recording->attr_of_id);
	table_free(&recording->build_id_of_path);
	table_free(&recording->module_texts);
	table_free(&recording->hw_ids);
	table_free(&recording->pid_of_tid);
	table_free(&recording->unit_of_cpu);
	table_free(&recording->programs);
	table_free(&recording->active_cpus);
	table_free(&recording->binary_index);
}

static enum tw_status read_perf(const struct input *input, struct tw_capture *capture)
{
	static const char *const formats[] = {
		[DIALECT_LINUX] = "perf.data",
		[DIALECT_SIMPLEPERF] = "perf.data (simpleperf)",
		[DIALECT_HIPERF] = "perf.data (hiperf)",
	};
	struct recording recording = { .input = input, .capture = capture };
	enum tw_status status = read_recording(&recording);

	capture->format = formats[recording.dialect];
	free_recording(&recording);
	return status;
}

const struct input_reader perf_reader = { .recognises = recognises, .read = read_perf };
