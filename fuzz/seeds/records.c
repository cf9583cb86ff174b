/* ITM and STM trace, in the form of fuzz/support/rig.h. */
#include "fuzz/seeds/seeds.h"
#include "fuzz/support/rig.h"
#include "record/encoder/frames.h"
#include "tests/support/record_trace.h"

enum {
	RECORD_SEEDS = 12
};

static void make_seed(const char *harness, enum tw_protocol protocol, uint64_t number)
{
	struct record_trace trace = record_trace_make(protocol, number, 64U << number % 5);
	const struct rig_settings settings = { .framing = number % 3,
					       .chunk_size = (uint16_t)(number * number) };
	struct formatter formatter = { .fsync_period = settings.framing > 1 ? 4 : 0 };
	const struct bytes *bytes = settings.framing ? &formatter.out : &trace.bytes;
	struct bytes seed = { 0 };

	formatter_put(&formatter, RIG_FIRST_TRACE_ID, trace.bytes.items, trace.bytes.count);
	formatter_flush(&formatter);
	bytes_put(&seed, &settings, sizeof(settings));
	put_string(&seed, PART_MARK);
	bytes_put_le(&seed, RIG_TRACE, 2);
	bytes_put(&seed, bytes->items, bytes->count);
	save_seed(harness, &seed);
	ARRAY_FREE(&formatter.out);
	record_trace_free(&trace);
}

void make_record_seeds(void)
{
	for (uint64_t number = 0; number < RECORD_SEEDS; number++) {
		make_seed("itm", TW_PROTOCOL_ITM, number);
		make_seed("stm", TW_PROTOCOL_STM, number);
	}
}
