#include "tests/support/names.h"

#include "analysis/names.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>

struct words words_for_address(const struct tw_capture *capture, int32_t tid, uint64_t time,
			       uint64_t address)
{
	struct view view = spaces_view(capture->spaces, tid, (struct time_span){ time, time },
				       &(uint64_t){ 0 });
	struct code code = spaces_find(capture->spaces, &view, MEMORY_ANY, address);
	uint64_t own = code.address + (address - code.start);
	const struct tw_symbol *symbol = code.binary ? tw_binary_symbol(code.binary, own) : NULL;
	struct words words = { "" };

	if (symbol)
		words_add(&words, "%s+%" PRIx64 " %s", symbol->name, own - symbol->address,
			  binary_short_name(code.binary));
	else if (code.binary)
		words_add(&words, "? %s", binary_short_name(code.binary));
	else
		words_add(&words, "%s", code.is_ambiguous ? "ambiguous" : "unmapped");
	return words;
}

void spe_file_add_loads(struct perf_file *file, const struct perf_stamp *stamp,
			const uint64_t *addresses)
{
	struct bytes run = { 0 };

	for (; *addresses; addresses++)
		spe_encode_record(&run,
				  &(struct tw_spe_record){ .fields = TW_SPE_HAS_PC | TW_SPE_HAS_OP |
								     TW_SPE_HAS_EVENTS |
								     TW_SPE_HAS_TIMESTAMP |
								     TW_SPE_HAS_CONTEXT_EL1,
							   .pc = *addresses,
							   .exception_level = *addresses >> 63,
							   .security = TW_NON_SECURE,
							   .op_class = 1,
							   .events = TW_SPE_RETIRED,
							   .timestamp = stamp->time - 1,
							   .context_el1 = stamp->tid },
				  0);
	spe_file_add_run(file, stamp, &(uint64_t){ 0 }, &run, 0);
}

struct words words_from_command(const char *command)
{
	struct words words = { "" };

	run_in_scratch("export PATH='%s':\"$PATH\" HOME=\"$PWD\" LC_ALL=C; { %s; } >printed",
		       BUILD_DIR, command);

	FILE *printed = fopen(scratch_path("printed"), "r");

	REQUIRE(printed, "%s printed nothing", command);
	for (char line[sizeof(words.text)]; fgets(line, sizeof(line), printed);)
		words_add(&words, "%.*s", (int)strcspn(line, "\n"), line);
	fclose(printed);
	return words;
}

void scratch_text(const char *name, const char *text)
{
	scratch_file(name, text, strlen(text));
}
