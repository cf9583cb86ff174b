#include "analysis/selection.h"

#include "decoder/core/capture.h"
#include "decoder/stream/protocols.h"

enum verdict {
	VERDICT_UNKNOWN,
	VERDICT_KEEP,
	VERDICT_DROP,
};

bool selects_binary(const struct selection *selection, const struct tw_binary *binary)
{
	return !selection->binaries ||
	       regexec(selection->binaries, tw_binary_path(binary), 0, NULL, 0) == 0;
}

bool selects_binary_again(const struct selection *selection, struct table *selected_binaries,
			  const struct tw_binary *binary)
{
	if (!selection->binaries || !binary)
		return !selection->binaries;

	uint64_t *verdict = table_put(selected_binaries, (uintptr_t)binary, 0);

	if (!verdict)
		return selects_binary(selection, binary);
	if (*verdict == VERDICT_UNKNOWN)
		*verdict = selects_binary(selection, binary) ? VERDICT_KEEP : VERDICT_DROP;
	return *verdict == VERDICT_KEEP;
}

bool selects_unit(const struct selection *selection, const struct tw_unit *unit)
{
	return unit_is_selected((const struct unit *)unit, selection->decode);
}

const struct tw_unit *unit_of(const struct tw_capture *capture, const struct tw_run *run,
			      uint8_t trace_id)
{
	return (const struct tw_unit *)capture_route(capture, (const struct run *)run, trace_id);
}

bool has_trace_id(const struct tw_unit *unit)
{
	return unit &&
	       (unit->trace_id || (unit_traces_flow(unit) && !unit_protocol(unit)->lacks_trace_id));
}

bool selects_run(const struct selection *selection, const struct tw_capture *capture,
		 const struct tw_run *run)
{
	const struct tw_unit *unit =
		run->framing == TW_FRAMING_NONE ? unit_of(capture, run, 0) : NULL;

	return run_is_selected((const struct run *)run, selection->decode) &&
	       (!unit || selects_unit(selection, unit));
}
