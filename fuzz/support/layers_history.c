#include "fuzz/support/layers.h"

/* A byte of trace can stand for thousands of instructions. */
enum {
	MOST_ITEMS = 4096
};

static uint64_t digest(const struct tw_item *item)
{
	return item->address ^ item->offset << 48 ^ item->time << 32 ^ (uint64_t)item->kind << 62;
}

void check_history(const struct tw_capture *capture, const struct tw_decode_opts *opts)
{
	static uint64_t digests[MOST_ITEMS];
	struct tw_decode_opts timeless = *opts;
	const struct tw_item *item;
	struct tw_history *history;
	uint64_t count, time = 0;

	timeless.filters &= ~(uint32_t)TW_FILTER_TIME;
	CHECK_OK(tw_history_new(capture, &timeless, &history));
	count = tw_history_stats(history)->items;
	for (uint64_t id = 0; id < MIN(count, MOST_ITEMS); id++) {
		CHECK_OK(tw_history_next(history, &item));
		CHECK(item->id == id && item->time >= time);
		time = item->time;
		digests[id] = digest(item);
	}
	if (count) {
		CHECK_OK(tw_history_seek(history, TW_HISTORY_LAST, &item));
		CHECK(item->id == count - 1 && tw_history_next(history, &item) == TW_END);
		CHECK_OK(tw_history_seek_time(history, time, &item));
		CHECK(item->time == time && item->id < MOST_ITEMS);
		CHECK_OK(tw_history_seek(history, MIN(count, MOST_ITEMS) - 1, &item));
		do
			CHECK(digests[item->id] == digest(item));
		while (tw_history_previous(history, &item) == TW_OK);
		CHECK(item->id == 0);
	}
	check_losses(tw_history_losses(history), NULL);
	tw_history_free(history);
}
