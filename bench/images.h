/* The code that a run's thread saw, laid out flat, as OpenCSD wants it. */
#ifndef BENCH_IMAGES_H
#define BENCH_IMAGES_H

#include "decoder/core/capture.h"

typedef ARRAY(struct code) image_array;

struct view run_view(const struct tw_capture *capture, const struct run *run);

/* Every stretch of addresses that has code, in rising order. Free it with ARRAY_FREE. */
image_array images_of(const struct tw_capture *capture, struct view view);

/* Is it an ETM, ETE or PTM whose trace the run can hold? */
bool unit_feeds(const struct tw_capture *capture, const struct unit *unit, const struct run *run);

#endif
