#include "bench/images.h"

#include "bench/sample.h"
#include "decoder/etm3x/config.h"
#include "decoder/etm4/config.h"

struct view run_view(const struct tw_capture *capture, const struct run *run)
{
	uint64_t until;

	return spaces_view(capture->spaces, run->info.tid,
			   (struct time_span){ run->time_to, run->time_to }, &until);
}

image_array images_of(const struct tw_capture *capture, struct view view)
{
	image_array images = { 0 };
	uint64_t address = 0;

	do {
		struct code code = spaces_find(capture->spaces, &view, MEMORY_ANY, address);

		if (code.bytes)
			must_have(
				binary_fetch(code.binary, code.bytes, code.last - code.start + 1) &&
				ARRAY_PUSH(&images, code));
		address = code.last + 1;
	} while (address);
	return images;
}

bool unit_feeds(const struct tw_capture *capture, const struct unit *unit, const struct run *run)
{
	return (etm_is_protocol(unit->info.protocol) || is_etm3x(unit->info.protocol)) &&
	       capture_route(capture, run, unit->info.trace_id) == unit;
}
