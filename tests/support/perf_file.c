#include "tests/support/perf_file.h"

#include "formats/write/perf/writer_state.h"
#include "tests/support/test.h"

struct perf_file perf_file_start(const char *name, uint64_t trailer)
{
	struct perf_file file = { .path = scratch_file(name, NULL, 0) };
	const struct perf_source event = {
		.attr = { .type = 8,
			  .sample_period = 1,
			  .sample_type = PERF_SAMPLE_IP | trailer,
			  .sample_id_all = 1 },
		.ids = (const uint64_t[]){ 41, 42 },
		.id_count = 2,
		.pmu = "cs_etm",
	};

	file.stream = fopen(file.path, "wb");
	REQUIRE(file.stream, "cannot write %s", file.path);
	file.writer = perf_writer_new(
		file.stream, &(struct perf_file_opts){
				     .name = file.path,
				     .events = &event,
				     .event_count = 1,
				     .midr = 0x410fd0c0,
				     .command = (const char *[]){ "tracewalk", "record", NULL } });
	REQUIRE(file.writer, "out of memory");
	return file;
}

void perf_file_finish(struct perf_file *file)
{
	REQUIRE_OK(perf_writer_finish(file->writer, NULL));
	REQUIRE_OK(fclose(file->stream));
}

struct tw_capture *perf_file_open(struct perf_file *file, const struct tw_open_opts *opts)
{
	struct tw_capture *capture;
	struct tw_error error;

	perf_file_finish(file);
	REQUIRE(!tw_capture_open(file->path, opts, &capture, &error), "%s", error.message);
	return capture;
}

struct unit usual_unit(enum tw_protocol protocol, int32_t cpu, uint32_t trcconfigr)
{
	bool ete = protocol == TW_PROTOCOL_ETE;

	return (struct unit){ .info = { .protocol = protocol,
					.cpu = cpu,
					.trace_id = 0x10 + 2 * (cpu % 48),
					.registers = { .trcconfigr = trcconfigr,
						       .trcidr0 = 0x28000ea1,
						       .trcidr1 = ete ? 0x4100fff0 : 0x4100f423,
						       .trcidr2 = 0x1088,
						       .trcdevarch = ete ? 0x47705a13 : 0 } } };
}

void words_add(struct words *words, const char *format, ...)
{
	size_t length = strlen(words->text);
	va_list arguments;

	REQUIRE(length + 3 < sizeof(words->text), "too many words: %s", words->text);
	if (length)
		length += snprintf(words->text + length, 3, ", ");
	va_start(arguments, format);
	vsnprintf(words->text + length, sizeof(words->text) - length, format, arguments);
	va_end(arguments);
}

struct words words_for_runs(const struct tw_capture *capture)
{
	struct words words = { "" };

	ARRAY_FOR(run, &capture->runs) {
		uint8_t first;

		REQUIRE_OK(tw_capture_read(capture, &run->info, run->info.offset, &first, 1));
		words_add(&words, "%s %s %s%u+%zu%s", run->info.buffer,
			  run->info.framing == TW_FRAMING_NONE ? "raw" : "frames",
			  run->cut_start ? "<" : "", first, (size_t)run->info.size,
			  run->cut_end ? ">" : "");
	}
	return words;
}

struct words words_for_losses(const struct tw_losses *losses)
{
	struct words words = { "" };
	const struct tw_loss *loss;

	for (size_t i = 0; (loss = tw_losses_get(losses, i)); i++)
		words_add(&words, "%s %zu", tw_loss_name(loss->reason), (size_t)loss->count);
	return words;
}

void perf_write_record(struct perf_writer *writer, uint32_t type, uint16_t misc, const void *body,
		       size_t size, const struct perf_stamp *stamp)
{
	bytes_put(perf_begin_record(writer, type, misc), body, size);
	perf_end_record(writer, stamp);
}

void perf_write_hw_id(struct perf_writer *writer, const struct perf_stamp *stamp, uint64_t hw_id)
{
	put64(perf_begin_record(writer, PERF_RECORD_AUX_OUTPUT_HW_ID, 0), hw_id);
	perf_end_record(writer, stamp);
}
