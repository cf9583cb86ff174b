#include "cli/window.h"

#include "cli/options.h"
#include "decoder/core/capture.h"

#include <stdio.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
	MAX_BOUND_SIZE = 64 /* 20 digits, a point, 9 more and a unit, with room to spare */
};

static const struct {
	const char *name;
	size_t decimals; /* that make nanoseconds of it */
} units[] = { { "s", 9 }, { "ms", 6 }, { "us", 3 }, { "ns", 0 } };

/* "1.5ms" is read as the digits 1500000, so nothing is rounded. */
static bool parse_time(const char *text, uint64_t *nanoseconds)
{
	size_t whole = strspn(text, DIGITS);
	const char *fraction = text + whole + (text[whole] == '.');
	size_t decimals = strspn(fraction, DIGITS);
	const char *unit = fraction + decimals + strspn(fraction + decimals, " ");
	char digits[2 * MAX_BOUND_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name) != 0 || decimals > units[i].decimals)
			continue;
		snprintf(digits, sizeof(digits), "%.*s%.*s%.*s", (int)whole, text, (int)decimals,
			 fraction, (int)(units[i].decimals - decimals), "000000000");
		return whole + decimals && parse_number(digits, nanoseconds);
	}
	return false;
}

static bool parse_bound(const char *start, const char *end, struct time_bound *bound,
			struct tw_error *error)
{
	char text[MAX_BOUND_SIZE];

	start += strspn(start, " ");
	while (end > start && end[-1] == ' ')
		end--;
	*bound = (struct time_bound){ .given = end > start, .is_relative = *start == '+' };
	if (!bound->given)
		return true;
	if (snprintf(text, sizeof(text), "%.*s", (int)(end - start), start) < MAX_BOUND_SIZE) {
		const char *number = text + bound->is_relative;

		bound->in_nanoseconds = !parse_number(number, &bound->value);
		if (!bound->in_nanoseconds || parse_time(number, &bound->value))
			return true;
	}
	return FAIL(error, false,
		    "'%s' is neither a timestamp, such as 0x5f3a10, nor a time in s, ms, us or ns, "
		    "such as 12.5s, or +10ms from the start",
		    text);
}

bool window_take(void *field, const char *text, struct tw_error *error)
{
	struct time_window *window = field;
	const struct time_bound *from = &window->from, *to = &window->to;
	const char *comma = strchr(text, ',');

	if (window_is_given(window))
		return FAIL(error, false, "give one window");
	if (comma && (!parse_bound(text, comma, &window->from, error) ||
		      !parse_bound(comma + 1, strchr(comma, '\0'), &window->to, error)))
		return false;
	if (!window_is_given(window))
		return FAIL(error, false, "give FROM,TO; or FROM, or ,TO to leave an end open");
	if (from->given && to->given && from->in_nanoseconds != to->in_nanoseconds)
		return FAIL(error, false, "give a unit to both ends, or to neither");
	if (from->given && to->given && from->is_relative != to->is_relative)
		return FAIL(
			error, false,
			"+ counts from the start of the trace; give it to both ends, or to neither");
	return !to->given || from->value < to->value ||
	       FAIL(error, false, "the window is empty: TO must come after FROM");
}

/* +0 is the very start, with what ran before the first timestamp. */
uint64_t window_resolve(const struct time_window *window, const struct time_bound *bound)
{
	return bound->value ? add_saturating(window->origin, bound->value) : 0;
}

static uint64_t timestamp_of(const struct time_window *window, const struct time_bound *bound,
			     const struct tw_capture *capture)
{
	uint64_t value = window_resolve(window, bound);

	return bound->in_nanoseconds ? timestamp_at(capture, value) : value;
}

static bool check_timestamps(const char *name, const struct tw_capture *capture,
			     enum tw_status status, const struct trace_span *span)
{
	if (status != TW_OK)
		return REFUSE("%s: %s", name, tw_status_text(status));
	if (!span->first && capture_has_only(capture, TRACE_RECORDS))
		return REFUSE(
			"%s: the trace has no global timestamps, so --time cannot cut it; turn them on with ITMTCR.GTSFREQ or STMTCSR.TSEN",
			name);
	return span->first ||
	       REFUSE("%s: the trace has no timestamps, so --time cannot cut it; record it with -e %s",
		      name,
		      capture_has_trace(capture, TRACE_SAMPLES) ? "arm_spe_0/ts_enable=1/"
								: "cs_etm/timestamp/u");
}

/* No filter moves the origin, so that one window is the same time on every CPU. */
static bool find_origin(struct time_window *window, const char *name,
			const struct tw_capture *capture, bool in_nanoseconds)
{
	struct trace_span span;

	if (!window->from.is_relative && !window->to.is_relative)
		return true;
	if (!check_timestamps(name, capture, trace_span_read(capture, NULL, &span), &span))
		return false;
	window->origin =
		in_nanoseconds ? clock_nanoseconds(&capture->clock, span.first) : span.first;
	return true;
}

bool window_apply(struct time_window *window, const char *name, const struct tw_capture *capture,
		  struct tw_decode_opts *opts)
{
	bool in_nanoseconds = window->from.in_nanoseconds || window->to.in_nanoseconds;
	bool converts = timestamps_convert(capture, opts);
	struct trace_span span;

	if (!window_is_given(window))
		return true;
	if (in_nanoseconds && !converts)
		return check_timestamps(name, capture, trace_span_read(capture, NULL, &span),
					&span) &&
		       REFUSE("%s: the capture does not say how its timestamps convert to seconds; "
			      "give --time raw values, which run from 0x%" PRIx64 " to 0x%" PRIx64,
			      name, span.first, span.last);
	if (!find_origin(window, name, capture, in_nanoseconds))
		return false;
	opts->filters |= TW_FILTER_TIME;
	opts->time_from = timestamp_of(window, &window->from, capture);
	opts->time_to = window->to.given ? timestamp_of(window, &window->to, capture) : UINT64_MAX;

	enum tw_status status =
		window_effect_add(&window->effect, capture, opts->time_from, opts->time_to, &span);

	if (!check_timestamps(name, capture, status, &span))
		return false;
	trace_span_add(&window->timestamps, span.first);
	trace_span_add(&window->timestamps, span.last);
	if (converts) {
		trace_span_add(&window->nanoseconds,
			       clock_nanoseconds(&capture->clock, span.first));
		trace_span_add(&window->nanoseconds, clock_nanoseconds(&capture->clock, span.last));
	}
	return true;
}

bool window_check(const struct time_window *window)
{
	const struct trace_span *raw = &window->timestamps, *times = &window->nanoseconds;
	struct phrase seconds = { 0 };

	if (!window_is_given(window) || (window->effect.keeps_some && window->effect.drops_some))
		return true;
	if (times->last)
		phrase_add(&seconds, ", or from " SECONDS_FORMAT " to " SECONDS_FORMAT,
			   SECONDS(times->first), SECONDS(times->last));
	return REFUSE(
		"the window of --time cuts off %s of the trace, whose timestamps run from "
		"0x%" PRIx64 " to 0x%" PRIx64 "%s, as 'tracewalk info --times' shows; give %s "
		"in that span, or count from its start, as in --time %s",
		window->effect.keeps_some ? "none" : "all", raw->first, raw->last, seconds.text,
		window->effect.keeps_some ? "a bound" : "a window that holds a timestamp",
		times->last ? "+1ms,+2ms" : "+1000,+2000");
}
