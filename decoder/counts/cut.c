#include "decoder/counts/cut.h"

static const struct cut_source *source_of(const struct cut *cut, uint8_t id)
{
	static const struct cut_source just_started;

	ARRAY_FOR(source, &cut->sources)
		if (source->id == id)
			return source;
	return &just_started;
}

static void add_differences(struct id_set *set, const struct cut *cut, const struct cut *other)
{
	ARRAY_FOR(source, &cut->sources) {
		const struct cut_source *twin = source_of(other, source->id);

		if (!saved_flows_equal(&source->flow, &twin->flow) ||
		    memcmp(&source->rest, &twin->rest, sizeof(source->rest)) != 0)
			set->words[source->id / 64] |= BIT(source->id % 64);
	}
}

struct id_set cut_differences(const struct cut *a, const struct cut *b)
{
	struct id_set set = { 0 };

	if (memcmp(&a->demux, &b->demux, sizeof(a->demux)) != 0)
		return ALL_IDS;
	add_differences(&set, a, b);
	add_differences(&set, b, a);
	return set;
}

void cut_drop(struct cut *cut, struct id_set ids)
{
	size_t kept = 0;

	ARRAY_FOR(source, &cut->sources) {
		if (id_set_has(ids, source->id))
			saved_flow_free(&source->flow);
		else
			cut->sources.items[kept++] = *source;
	}
	cut->sources.count = kept;
}

void cut_free(struct cut *cut)
{
	cut_drop(cut, ALL_IDS);
	ARRAY_FREE(&cut->sources);
}
