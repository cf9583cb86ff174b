/* Writes a snapshot into the current folder. Its one buffer is trace.bin. */
#ifndef BENCH_SNAPSHOT_FILES_H
#define BENCH_SNAPSHOT_FILES_H

#include "bench/images.h"

#include <stdio.h>

PRINTF_LIKE(1) FILE *create_file(const char *format, ...);
void finish_file(FILE *file);

void write_images(const image_array *images);
/* A unit of ETMv4, ETE, ETMv3 or PTM, and its core. */
void write_devices(const struct tw_unit *unit, const image_array *images);
/* Each unit's trace ID is its number, and its core's. */
void write_lists(enum tw_framing framing, const struct bytes *ids);

#endif
