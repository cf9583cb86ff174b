#include "cli/window.h"

#include "cli/options.h"
#include "decoder/spe/records.h"
#include "formats/report/times.h"

#include <stdio.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
	MAX_MOMENT_SIZE = 64 /* 20 digits, a point, 9 more and a unit, with room to spare */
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
	char digits[2 * MAX_MOMENT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		if (strcasecmp(unit, units[i].name) != 0 || decimals > units[i].decimals)
			continue;
		snprintf(digits, sizeof(digits), "%.*s%.*s%.*s", (int)whole, text, (int)decimals,
			 fraction, (int)(units[i].decimals - decimals), "000000000");
		return whole + decimals && parse_number(digits, nanoseconds);
	}
	return false;
}

static bool parse_moment(const char *start, const char *end, struct moment *moment,
			 struct tw_error *error)
{
	char text[MAX_MOMENT_SIZE];

	start += strspn(start, " ");
	while (end > start && end[-1] == ' ')
		end--;
	*moment = (struct moment){ .given = end > start };
	if (!moment->given)
		return true;
	if (snprintf(text, sizeof(text), "%.*s", (int)(end - start), start) < MAX_MOMENT_SIZE) {
		moment->in_nanoseconds = !parse_number(text, &moment->value);
		if (!moment->in_nanoseconds || parse_time(text, &moment->value))
			return true;
	}
	return FAIL(error, false,
		    "'%s' is neither a timestamp, such as 0x5f3a10, nor a time in s, ms, us or ns, "
		    "such as 12.5s",
		    text);
}

bool window_take(void *field, const char *text, struct tw_error *error)
{
	struct window *window = field;
	const struct moment *from = &window->from, *to = &window->to;
	const char *comma = strchr(text, ',');

	if (window_is_given(window))
		return FAIL(error, false, "give one window");
	if (comma && (!parse_moment(text, comma, &window->from, error) ||
		      !parse_moment(comma + 1, strchr(comma, '\0'), &window->to, error)))
		return false;
	if (!window_is_given(window))
		return FAIL(error, false, "give FROM,TO; or FROM, or ,TO to leave an end open");
	if (from->given && to->given && from->in_nanoseconds != to->in_nanoseconds)
		return FAIL(error, false, "give a unit to both ends, or to neither");
	return !to->given || from->value < to->value ||
	       FAIL(error, false, "the window is empty: TO must come after FROM");
}

/* The packets are asked, because the registers of raw trace are often not known. */
static bool check_timestamps(const char *name, const struct tw_capture *capture)
{
	struct time_span span;

	if (capture_has_spe(capture))
		return true;

	enum tw_status status = time_span_read(capture, NULL, 1, &span);

	if (status != TW_OK)
		return REFUSE("%s: %s", name, tw_status_text(status));
	return span.first || REFUSE("%s: the trace has no timestamps, so --time cannot cut it; "
				    "record it with -e cs_etm/timestamp/u",
				    name);
}

static uint64_t timestamp_of(const struct moment *moment, const struct tw_capture *capture)
{
	return moment->in_nanoseconds ? timestamp_at(capture, moment->value) : moment->value;
}

bool window_apply(const struct window *window, const char *name, const struct tw_capture *capture,
		  struct tw_decode_opts *opts)
{
	if (!window_is_given(window))
		return true;
	if (!check_timestamps(name, capture))
		return false;
	if ((window->from.in_nanoseconds || window->to.in_nanoseconds) &&
	    !timestamps_convert(capture, opts))
		return REFUSE("%s: the capture does not say how its timestamps convert to seconds; "
			      "give --time raw values, which 'tracewalk info --times' shows",
			      name);
	opts->filters |= TW_FILTER_TIME;
	opts->time_from = timestamp_of(&window->from, capture);
	opts->time_to = window->to.given ? timestamp_of(&window->to, capture) : UINT64_MAX;
	return true;
}
