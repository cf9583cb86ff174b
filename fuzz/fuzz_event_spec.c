/* An event spec. A second part is the format of the term "custom", as sysfs would give it. */
#include "fuzz/support/harness.h"
#include "record/spec.h"

#include <inttypes.h>

static char *text_of(struct reader part)
{
	char *text = strndup((const char *)part.data, part.size);

	CHECK(text);
	return text;
}

static void add_pmus(struct pmus *pmus, const char *format)
{
	static const struct pmu_sink sinks[] = { { "tmc_etr0", 7 }, { "trbe", 9 }, { "", 0 } };
	struct pmu_term terms[] = {
		{ "timestamp", EVENT_CONFIG, BIT(28) },
		{ "cc_threshold", EVENT_CONFIG3, GENMASK(11, 0) },
		{ "sinkid", EVENT_CONFIG2, EVENT_SINK_ID },
		{ "event_filter", EVENT_CONFIG1, UINT64_MAX },
		{ "custom", EVENT_CONFIG, 0 },
		{ "", EVENT_CONFIG, 0 },
	};
	struct pmu_term *custom = &terms[ARRAY_SIZE(terms) - 2];

	if (pmu_bind_term(custom, format))
		CHECK(custom->mask && custom->word < EVENT_PERIOD);
	else
		custom->name[0] = '\0';
	CHECK_OK(pmus_add(pmus, &(struct pmu){ .name = "cs_etm" }, terms, sinks));
	CHECK_OK(pmus_add(pmus, &(struct pmu){ .name = "arm_spe_0", .kind = PMU_SPE }, terms,
			  &sinks[2]));
}

/* Nothing is set that was not given, and the event can be written out and read back. */
static void check_event(const struct event *event, const struct pmus *pmus)
{
	struct spec_token wrong;
	struct event again;
	char spec[256];

	for (enum event_word word = 0; word < EVENT_WORDS; word++) {
		CHECK(!(event->words[word] & ~event->given[word]));
		if (!event->words[word])
			continue;
		snprintf(spec, sizeof(spec), "%s/%s=%#" PRIx64 "/", event->pmu->name,
			 event_word_name(word), event->words[word]);
		CHECK_OK(spec_parse(spec, pmus, &again, &wrong, NULL));
		CHECK(again.pmu == event->pmu && again.words[word] == event->words[word]);
	}
	CHECK(event_term(event, "event_filter") == event->words[EVENT_CONFIG1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size);
	char *spec = text_of(next_part(&input));
	char *format = text_of(next_part(&input));
	struct tw_error error = { "" };
	struct pmus pmus = { 0 };
	struct spec_token wrong;
	enum tw_status status;
	struct event event;

	add_pmus(&pmus, format);
	status = spec_parse(spec, &pmus, &event, &wrong, &error);
	if (status == TW_OK) {
		check_event(&event, &pmus);
	} else {
		CHECK(status == TW_EINVAL || status == TW_EUNSUPPORTED);
		CHECK(error.message[0] && wrong.at + wrong.length <= strlen(spec));
	}
	pmus_free(&pmus);
	free(format);
	free(spec);
	return 0;
}
