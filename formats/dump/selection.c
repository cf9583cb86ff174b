#include "formats/dump/selection.h"

#include "decoder/capture.h"

bool selects_binary(const struct selection *selection, const struct tw_binary *binary)
{
	return !selection->binaries ||
	       regexec(selection->binaries, tw_binary_path(binary), 0, NULL, 0) == 0;
}

bool selects_unit(const struct selection *selection, const struct tw_unit *unit)
{
	const struct tw_decode_opts *opts = selection->decode;

	return (!(opts->filters & TW_FILTER_TRACE_ID) || unit->trace_id == opts->trace_id) &&
	       (!(opts->filters & TW_FILTER_CPU) || unit->cpu == opts->cpu);
}

bool selects_run(const struct selection *selection, const struct tw_capture *capture,
		 const struct tw_run *run)
{
	const char *buffer = selection->decode->buffer;

	if (buffer && strcmp(buffer, run->buffer) != 0)
		return false;
	if (run->framing != TW_FRAMING_NONE)
		return true;

	const struct unit *unit = capture_route(capture, (const struct run *)run, 0);

	return !unit || selects_unit(selection, &unit->info);
}
