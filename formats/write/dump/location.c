#include "formats/write/dump/location.h"

#include "analysis/names.h"
#include "formats/write/text/json.h"

struct location {
	const struct tw_binary *binary;
	uint64_t address;
};

static void render_text(struct out *out, const void *subject)
{
	const struct location *location = subject;
	const struct tw_symbol *symbol = tw_binary_symbol(location->binary, location->address);

	if (!symbol) {
		out_0x(out, location->address);
	} else {
		out_safe(out, symbol->name);
		if (location->address != symbol->address) {
			out_char(out, '+');
			out_0x(out, location->address - symbol->address);
		}
	}
	out_text(out, " (");
	out_safe(out, binary_short_name(location->binary));
	out_char(out, ')');
}

static void render_json(struct out *out, const void *subject)
{
	const struct location *location = subject;
	const struct tw_symbol *symbol = tw_binary_symbol(location->binary, location->address);

	json_string(out, "binary", tw_binary_path(location->binary));
	json_hex(out, "binary_address", location->address);
	if (symbol) {
		json_string(out, "symbol", symbol->name);
		json_number(out, "symbol_offset", location->address - symbol->address);
	}
}

void out_location(struct labels *cache, struct out *out, const struct tw_binary *binary,
		  uint64_t address)
{
	out_label(cache, out, (uintptr_t)binary, address, render_text,
		  &(struct location){ binary, address });
}

void json_location(struct labels *cache, struct out *out, const struct tw_binary *binary,
		   uint64_t address)
{
	out_label(cache, out, (uintptr_t)binary, address, render_json,
		  &(struct location){ binary, address });
}
