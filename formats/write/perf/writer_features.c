/* What the sections after the data say of a recording. */
#include "formats/write/perf/writer_state.h"

#include <inttypes.h>

static void put_string(struct bytes *bytes, const char *text)
{
	size_t size = strlen(text) + 1;

	put32(bytes, (int64_t)(size + padding(size)));
	put_text(bytes, text);
	bytes_put_zeros(bytes, padding(size));
}

static void describe_command(struct bytes *feature, const char *const *command)
{
	int64_t count = 0;

	while (command[count])
		count++;
	put32(feature, count);
	while (*command)
		put_string(feature, *command++);
}

static void describe_pmus(struct bytes *feature, const struct perf_file_opts *opts)
{
	int64_t count = 0;

	for (size_t i = 0; i < opts->event_count; i++)
		count += opts->events[i].pmu != NULL;
	if (count)
		put32(feature, count);
	for (size_t i = 0; i < opts->event_count; i++) {
		if (opts->events[i].pmu) {
			put32(feature, opts->events[i].attr.type);
			put_string(feature, opts->events[i].pmu);
		}
	}
}

static void describe_events(struct bytes *feature, const struct perf_file_opts *opts)
{
	put32(feature, (int64_t)opts->event_count);
	put32(feature, WRITTEN_ATTR_SIZE);
	for (size_t i = 0; i < opts->event_count; i++) {
		const struct perf_source *event = &opts->events[i];
		char name[1024] = "dummy";

		if (event->pmu)
			snprintf(name, sizeof(name), "%s%s", event->pmu,
				 event->terms ? event->terms : "//");
		put_attr(feature, &event->attr);
		put32(feature, (int64_t)event->id_count);
		put_string(feature, name);
		for (size_t id = 0; id < event->id_count; id++)
			put64(feature, event->ids[id]);
	}
}

void perf_describe_recording(struct perf_writer *writer, const struct perf_file_opts *opts)
{
	struct bytes *features = writer->features;
	char cpuid[sizeof("0x0123456789abcdef")];

	put_string(&features[PERF_FEATURE_ARCH], opts->arch ? opts->arch : "aarch64");
	if (opts->emulated)
		put_string(&features[PERF_FEATURE_CPUDESC], "emulated by tracewalk");
	snprintf(cpuid, sizeof(cpuid), "0x%016" PRIx64, opts->midr);
	put_string(&features[PERF_FEATURE_CPUID], cpuid);
	if (opts->command)
		describe_command(&features[PERF_FEATURE_CMDLINE], opts->command);
	/* perf has better names of its own for software events. */
	if (opts->events[0].attr.type != PERF_TYPE_SOFTWARE)
		describe_events(&features[PERF_FEATURE_EVENT_DESC], opts);
	describe_pmus(&features[PERF_FEATURE_PMU_MAPPINGS], opts);
	put64(&features[PERF_FEATURE_AUXTRACE], 0);
}

void perf_write_cpu_count(struct perf_writer *writer, uint32_t available, uint32_t online)
{
	put32(&writer->features[PERF_FEATURE_NRCPUS], available);
	put32(&writer->features[PERF_FEATURE_NRCPUS], online);
}

void perf_write_node(struct perf_writer *writer, uint32_t node, const char *cpus)
{
	struct bytes *feature = &writer->features[PERF_FEATURE_NUMA_TOPOLOGY];

	if (!feature->count)
		put32(feature, 0);
	if (!feature->failed)
		store_le(feature->items, load_le32(feature->items) + 1, sizeof(uint32_t));
	put32(feature, node);
	bytes_put_zeros(feature, 2 * sizeof(uint64_t)); /* its memory: in all, and free */
	put_string(feature, cpus);
}

void perf_write_loss(struct perf_writer *writer, const char *cause)
{
	put_string(&writer->features[TRACEWALK_FEATURE_LOSSES], cause);
}

void perf_write_vdso(struct perf_writer *writer, const uint8_t *image, size_t size)
{
	bytes_put(&writer->features[TRACEWALK_FEATURE_VDSO], image, size);
}
