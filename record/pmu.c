#include "record/pmu.h"

#include "record/sysfs.h"

#include <fnmatch.h>

const char *event_word_name(enum event_word word)
{
	static const char *const names[EVENT_WORDS] = { "config",  "config1", "config2",
							"config3", "config4", "period" };

	return names[word];
}

bool pmu_bind_term(struct pmu_term *term, const char *format)
{
	size_t length = strcspn(format, ":");
	const char *bits = format + length + (format[length] == ':');
	struct number_range range;

	term->mask = 0;
	while (next_number_range(&bits, &range)) {
		if (range.last > 63)
			return false;
		term->mask |= GENMASK(range.last, range.first);
	}
	for (term->word = EVENT_CONFIG; term->word < EVENT_PERIOD; term->word++) {
		const char *name = event_word_name(term->word);

		if (strlen(name) == length && !memcmp(name, format, length))
			return term->mask && !*bits;
	}
	return false;
}

static bool copy_name(char name[PMU_NAME_SIZE], const char *text)
{
	return memccpy(name, text, 0, PMU_NAME_SIZE);
}

/* A format that is not understood, from some later kernel, is left out. */
static bool read_terms(struct pmu *pmu, const char *sysfs)
{
	struct sysfs_folder folder;
	bool done = sysfs_list(&folder, "%s/" PMU_FOLDER "/%s/format", sysfs, pmu->name);

	for (size_t i = 0; done && i < folder.count; i++) {
		struct sysfs_text format;
		struct pmu_term term;

		if (copy_name(term.name, folder.entries[i]->d_name) &&
		    sysfs_read(&format, "%s/" PMU_FOLDER "/%s/format/%s", sysfs, pmu->name,
			       term.name) &&
		    pmu_bind_term(&term, format.text))
			done = ARRAY_PUSH(&pmu->terms, term);
	}
	sysfs_folder_free(&folder);
	return done;
}

static bool read_sinks(struct pmu *pmu, const char *sysfs)
{
	struct sysfs_folder folder;
	bool done = sysfs_list(&folder, "%s/" PMU_FOLDER "/%s/sinks", sysfs, pmu->name);

	for (size_t i = 0; done && i < folder.count; i++) {
		struct pmu_sink sink;
		uint64_t id;

		if (!copy_name(sink.name, folder.entries[i]->d_name) ||
		    !sysfs_number(&id, "%s/" PMU_FOLDER "/%s/sinks/%s", sysfs, pmu->name,
				  sink.name))
			continue;
		sink.id = (uint32_t)id;
		done = ARRAY_PUSH(&pmu->sinks, sink);
	}
	sysfs_folder_free(&folder);
	return done;
}

static bool find_kind(struct pmu *pmu)
{
	static const char *const patterns[] = {
		[PMU_CORESIGHT] = "cs_etm",
		[PMU_SPE] = "arm_spe_[0-9]*",
		[PMU_SOFTWARE] = "software",
	};

	for (pmu->kind = 0; pmu->kind < ARRAY_SIZE(patterns); pmu->kind++)
		if (fnmatch(patterns[pmu->kind], pmu->name, 0) == 0)
			return true;
	return false;
}

enum tw_status pmus_read(struct pmus *pmus, const char *sysfs)
{
	struct sysfs_folder folder;
	bool done = sysfs_list(&folder, "%s/" PMU_FOLDER, sysfs);

	for (size_t i = 0; done && i < folder.count; i++) {
		struct pmu pmu = { 0 };
		uint64_t type;

		if (!copy_name(pmu.name, folder.entries[i]->d_name) || !find_kind(&pmu) ||
		    !sysfs_number(&type, "%s/" PMU_FOLDER "/%s/type", sysfs, pmu.name))
			continue;
		pmu.type = (uint32_t)type;
		done = ARRAY_PUSH(&pmus->all, pmu) && read_terms(ARRAY_LAST(&pmus->all), sysfs) &&
		       read_sinks(ARRAY_LAST(&pmus->all), sysfs);
	}
	sysfs_folder_free(&folder);
	return done ? TW_OK : TW_ENOMEM;
}

enum tw_status pmus_add(struct pmus *pmus, const struct pmu *pmu, const struct pmu_term *terms,
			const struct pmu_sink *sinks)
{
	bool done = ARRAY_PUSH(&pmus->all, *pmu);

	for (; done && *terms->name; terms++)
		done = ARRAY_PUSH(&ARRAY_LAST(&pmus->all)->terms, *terms);
	for (; done && *sinks->name; sinks++)
		done = ARRAY_PUSH(&ARRAY_LAST(&pmus->all)->sinks, *sinks);
	return done ? TW_OK : TW_ENOMEM;
}

void pmus_free(struct pmus *pmus)
{
	ARRAY_FOR(pmu, &pmus->all) {
		ARRAY_FREE(&pmu->terms);
		ARRAY_FREE(&pmu->sinks);
	}
	ARRAY_FREE(&pmus->all);
}
