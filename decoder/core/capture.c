#include "decoder/core/capture.h"

#include "base/sort.h"
#include "decoder/core/protocol.h"
#include "image/kernel/sites.h"

void capture_drop_runs(struct tw_capture *capture)
{
	ARRAY_FOR(run, &capture->runs) {
		free((struct run_dates *)run->dates);
		ARRAY_FREE(&run->changes);
	}
	capture->runs.count = 0;
}

void capture_drop_files(struct tw_capture *capture)
{
	ARRAY_FOR(binary, &capture->fed_files)
		binary_release(*binary);
	ARRAY_FREE(&capture->fed_files);
	table_free(&capture->fed_paths);
}

void capture_add_client(struct tw_capture *capture, struct capture_client *client)
{
	spaces_keep_versions(capture->spaces);
	client->next = capture->clients;
	capture->clients = client;
}

void capture_remove_client(struct tw_capture *capture, const struct capture_client *client)
{
	struct capture_client **link = &capture->clients;

	while (*link != client)
		link = &(*link)->next;
	*link = client->next;
}

struct feed *capture_feed_of(const struct tw_capture *capture, int32_t cpu)
{
	const uint64_t *index = table_find(&capture->fed_cpus, (uint32_t)cpu, 0);

	return index && *index ? &capture->feeds.items[*index - 1] : NULL;
}

size_t run_change_at(const struct run *run, uint64_t offset)
{
	size_t at;

	PARTITION_POINT(at, run->changes.count - 1, run->changes.items[at + 1].offset <= offset);
	return at;
}

void tw_capture_free(struct tw_capture *capture)
{
	if (!capture)
		return;
	capture_drop_runs(capture);
	ARRAY_FOR(store, &capture->stores)
		store_close(store);
	capture_drop_files(capture);
	ARRAY_FREE(&capture->stores);
	ARRAY_FREE(&capture->units);
	ARRAY_FREE(&capture->runs);
	ARRAY_FREE(&capture->switches);
	thread_lives_free(&capture->lives);
	string_set_free(&capture->strings);
	ARRAY_FREE(&capture->feeds);
	table_free(&capture->routes);
	table_free(&capture->fed_cpus);
	table_free(&capture->hints.shifts);
	if (capture->saved)
		capture->saved->free(capture->saved);
	patch_sites_free(capture->patch_sites);
	ARRAY_FREE(&capture->poked_code);
	losses_free(&capture->losses);
	spaces_free(capture->spaces);
	free(capture);
}

const struct tw_unit *tw_capture_unit(const struct tw_capture *capture, size_t index)
{
	return index < capture->units.count ? &capture->units.items[index].info : NULL;
}

const struct tw_run *tw_capture_run(const struct tw_capture *capture, size_t index)
{
	return index < capture->runs.count ? &capture->runs.items[index].info : NULL;
}

const struct tw_losses *tw_capture_losses(const struct tw_capture *capture)
{
	return &capture->losses;
}

enum tw_status tw_capture_read(const struct tw_capture *capture, const struct tw_run *run,
			       uint64_t offset, uint8_t *bytes, size_t size)
{
	if (run->index >= capture->runs.count || offset < run->offset ||
	    add_saturating(offset - run->offset, size) > run->size)
		return TW_EINVAL;
	return store_read(&capture->stores.items[capture->runs.items[run->index].store], offset,
			  bytes, size);
}

const char *capture_string(struct tw_capture *capture, const char *string)
{
	return string_set_add(&capture->strings, string);
}

/* Replaces a string, which may be NULL, by the capture's copy. */
static enum tw_status adopt(struct tw_capture *capture, const char **string)
{
	if (!*string)
		return TW_OK;
	*string = capture_string(capture, *string);
	return *string ? TW_OK : TW_ENOMEM;
}

enum tw_status capture_add_store(struct tw_capture *capture, struct store *store)
{
	if (ARRAY_PUSH(&capture->stores, *store))
		return TW_OK;
	store_close(store);
	return TW_ENOMEM;
}

/* In place of a route: several units could have sent the frames. */
#define ROUTE_CONTESTED UINT64_MAX

/* Lets the last unit have its ID's frames, if it has a better claim than those before. */
static void add_route(const struct tw_capture *capture, uint64_t *route)
{
	const struct unit *unit = ARRAY_LAST(&capture->units);

	if (*route == ROUTE_CONTESTED || (*route && unit->is_idle))
		return;
	if (!*route || capture->units.items[*route - 1].is_idle)
		*route = capture->units.count;
	else if (capture->lists_all_sources)
		*route = ROUTE_CONTESTED;
}

enum tw_status capture_add_unit(struct tw_capture *capture, const struct unit *unit)
{
	struct unit copy = *unit;
	struct tw_unit *info = &copy.info;
	uint64_t *route = table_put(&capture->routes, unit->sink, info->trace_id);

	copy.protocol = capture->protocol_of(info->protocol);
	if (copy.protocol && copy.protocol->configure)
		copy.protocol->configure(info);
	copy.protocol = capture->protocol_of(info->protocol);
	TRY(adopt(capture, &info->name));
	TRY(adopt(capture, &info->skipped));
	if (!route || !ARRAY_PUSH(&capture->units, copy))
		return TW_ENOMEM;
	add_route(capture, route);
	if (!info->skipped)
		return TW_OK;
	return losses_add(&capture->losses, &(struct tw_loss){ .reason = TW_LOSS_UNSUPPORTED,
							       .count = 1,
							       .detail = info->skipped });
}

enum tw_status capture_add_run(struct tw_capture *capture, const struct run *run)
{
	struct run copy = *run;

	copy.info.index = (uint32_t)capture->runs.count;
	TRY(adopt(capture, &copy.info.buffer));
	return ARRAY_PUSH(&capture->runs, copy) ? TW_OK : TW_ENOMEM;
}

const struct unit *capture_route(const struct tw_capture *capture, const struct run *run,
				 uint8_t trace_id)
{
	const uint64_t *route;

	if (run->info.framing == TW_FRAMING_NONE ||
	    (run->has_unit && capture->units.items[run->unit].info.trace_id == trace_id))
		return &capture->units.items[run->unit];
	route = table_find(&capture->routes, run->sink, trace_id);
	return route && *route && *route != ROUTE_CONTESTED ? &capture->units.items[*route - 1]
							    : NULL;
}

bool capture_has_trace(const struct tw_capture *capture, uint32_t kinds)
{
	ARRAY_FOR(unit, &capture->units)
		if (unit->protocol && unit->protocol->kind & kinds)
			return true;
	return false;
}

bool run_is_selected(const struct run *run, const struct tw_decode_opts *opts)
{
	return !opts->buffer || (run->info.buffer && !strcmp(opts->buffer, run->info.buffer));
}

bool unit_is_selected(const struct unit *unit, const struct tw_decode_opts *opts)
{
	if (opts->filters & TW_FILTER_TRACE_ID && unit->info.trace_id != opts->trace_id)
		return false;
	return !(opts->filters & TW_FILTER_CPU) || unit->info.cpu == opts->cpu;
}

enum tw_status decode_opts_copy(struct tw_decode_opts *ours, const struct tw_decode_opts *theirs)
{
	const uint32_t known = TW_FILTER_TRACE_ID | TW_FILTER_CPU | TW_FILTER_TID | TW_FILTER_TIME;
	struct tw_decode_opts copy;

	*ours = (struct tw_decode_opts){ 0 };
	TRY(opts_copy(&copy, sizeof(copy), theirs));
	if (copy.filters & ~known || copy.walker > TW_WALKER_CAPSTONE)
		return TW_EINVAL;
	if (copy.buffer) {
		copy.buffer = strdup(copy.buffer);
		if (!copy.buffer)
			return TW_ENOMEM;
	}
	copy.size = sizeof(copy);
	*ours = copy;
	return TW_OK;
}

void decode_opts_free(struct tw_decode_opts *opts)
{
	free((char *)opts->buffer);
}

uint64_t clock_nanoseconds(const struct clock *clock, uint64_t counter)
{
	if (clock->mask)
		counter = clock->cycles + ((counter - clock->cycles) & clock->mask);

	/* In two parts, because the whole product needs more than 64 bits. */
	uint64_t high = counter >> clock->shift;
	uint64_t low = counter & (BIT(clock->shift) - 1);

	return clock->zero + high * clock->mult + (low * clock->mult >> clock->shift);
}
