#include "cli/record_list.h"

#include "formats/write/text/json.h"

static void list_term(struct out *out, const struct pmu_term *term)
{
	enum {
		NAME_WIDTH = 24
	};
	const char *separator = ":";

	out_text(out, "    ");
	out_padding(out, out_safe(out, term->name), NAME_WIDTH);
	out_format(out, " %s", event_word_name(term->word));
	for (uint64_t left = term->mask; left; separator = ",") {
		uint64_t rest = left & (left + (left & -left)); /* without the lowest run of ones */
		int first = __builtin_ctzll(left);
		int last = 63 - __builtin_clzll(left ^ rest);

		out_format(out, "%s%d", separator, first);
		if (last != first)
			out_format(out, "-%d", last);
		left = rest;
	}
	out_char(out, '\n');
}

static void list_pmu(struct out *out, const struct pmu *pmu)
{
	out_text(out, "  ");
	out_safe(out, pmu->name);
	out_text(out,
		 pmu->kind == PMU_SOFTWARE ? " (processes and mappings, but no trace)\n" : "\n");
	ARRAY_FOR(term, &pmu->terms)
		list_term(out, term);
	ARRAY_FOR(sink, &pmu->sinks) {
		out_text(out, "    @");
		out_safe(out, sink->name);
		out_char(out, '\n');
	}
}

/* problem is NULL if the driver is available. */
static void print_text(struct out *out, const struct driver *driver, const char *problem,
		       const struct pmus *pmus)
{
	out_format(out, "%s%s: %s\n", driver == driver_at(0) ? "" : "\n", driver->name,
		   driver->summary);
	if (problem) {
		out_text(out, "  unavailable: ");
		out_safe(out, problem);
		out_char(out, '\n');
	}
	ARRAY_FOR(pmu, &pmus->all)
		list_pmu(out, pmu);
}

static void json_begin_part(struct out *out, const char *kind, const struct driver *driver,
			    const struct pmu *pmu)
{
	json_begin(out, kind);
	json_name(out, "driver", driver->name);
	json_string(out, "pmu", pmu->name);
}

static void json_pmu(struct out *out, const struct driver *driver, const struct pmu *pmu)
{
	json_begin_part(out, "pmu", driver, pmu);
	json_end(out);
	ARRAY_FOR(term, &pmu->terms) {
		json_begin_part(out, "term", driver, pmu);
		json_string(out, "name", term->name);
		json_name(out, "word", event_word_name(term->word));
		json_hex(out, "mask", term->mask);
		json_end(out);
	}
	ARRAY_FOR(sink, &pmu->sinks) {
		json_begin_part(out, "sink", driver, pmu);
		json_string(out, "name", sink->name);
		json_end(out);
	}
}

static void print_json(struct out *out, const struct driver *driver, const char *problem,
		       const struct pmus *pmus)
{
	json_begin(out, "driver");
	json_name(out, "name", driver->name);
	json_bool(out, "available", !problem);
	json_string(out, "problem", problem);
	json_end(out);
	ARRAY_FOR(pmu, &pmus->all)
		json_pmu(out, driver, pmu);
}

void list_drivers(struct out *out, const struct record_opts *opts, bool json)
{
	const struct driver *driver;

	for (size_t i = 0; (driver = driver_at(i)); i++) {
		struct pmus pmus = { 0 };
		struct tw_error error;
		enum tw_status status = driver->list(opts, &pmus) == TW_OK
						? driver->check(opts, &pmus, &error)
						: no_memory(&error);
		const char *problem = status == TW_OK ? NULL : error.message;

		(json ? print_json : print_text)(out, driver, problem, &pmus);
		pmus_free(&pmus);
	}
}
