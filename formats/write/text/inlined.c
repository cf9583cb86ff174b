#include "formats/write/text/inlined.h"

#include "formats/write/text/json.h"

#include <inttypes.h>

void out_inlined_calls(struct out *out, const struct function_instance *instance)
{
	struct demangled room;

	for (; instance_is_inlined(instance); instance = instance->caller) {
		out_safe(out, instance_short_name(instance, &room));
		if (!instance->called.file) {
			out_text(out, INLINED_MARK " in ");
			continue;
		}
		out_text(out, " (inlined at ");
		out_safe(out, basename(instance->called.file));
		out_format(out, ":%" PRIu32 ") in ", instance->called.line);
	}
}

void json_inlined_calls(struct out *out, const struct function_instance *instance)
{
	struct demangled room;

	if (!instance_is_inlined(instance))
		return;
	json_string(out, "inlined_function", instance_full_name(instance, &room));
	json_key(out, "inlined_calls");
	for (char opening = '['; instance_is_inlined(instance); instance = instance->caller) {
		out_char(out, opening);
		out_text(out, "{\"function\":");
		out_json_string(out, instance_full_name(instance, &room));
		json_string(out, "file", instance->called.file);
		if (instance->called.line)
			json_number(out, "line", instance->called.line);
		out_char(out, '}');
		opening = ',';
	}
	out_char(out, ']');
}
