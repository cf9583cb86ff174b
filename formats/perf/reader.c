#include "formats/input.h"

static bool recognises(const struct input *input)
{
	return input->head_size >= 8 && !memcmp(input->head, "PERFILE2", 8);
}

static enum tw_status read_perf(const struct input *input, struct tw_capture *capture)
{
	capture->format = "perf.data";
	return FAIL(input->error, TW_EUNSUPPORTED, "%s: perf.data is not read yet", input->name);
}

const struct input_reader perf_reader = { .recognises = recognises, .read = read_perf };
