/*
 * from_qemu ELF <LOG >TRACE
 *
 * Encodes what QEMU's -singlestep -d exec,nochain,int says of a Cortex-M3, for examples/firmware.
 * It knows only HardFault and the interrupts from 0 to 7, and takes none to come right after a
 * branch.
 */
#include "disasm/scanner.h"
#include "record/encoder/frames.h"
#include "tests/support/aarch32_encoder.h"
#include "tests/support/assemble.h"
#include "tests/support/test.h"

#include <stdio.h>

enum {
	TEXT_ADDRESS = 0x100,
	TRACE_ID = 2,
	HARD_FAULT = 3,
	FIRST_INTERRUPT = 16,
	ETM3_HARD_FAULT = 19,
	ETM3_INTERRUPT_0 = 8,
};

struct emulated_core {
	struct aarch32_encoder encoder;
	struct scanner *scanner;
	struct bytes code;
	uint32_t last;	    /* the instruction that is running; 0 before the first */
	unsigned exception; /* that has been taken since, by the architecture's number */
	bool returns;
};

static struct aarch32_range range_of_last(const struct emulated_core *core, uint32_t target)
{
	struct scan_request request = { core->code.items, core->code.count,
					core->last - 1 - TEXT_ADDRESS, 1, .isa = TW_ISA_T32 };
	struct stretch found;

	REQUIRE_OK(scanner_scan(core->scanner, &request, &found));
	return (struct aarch32_range){
		.instructions = 1,
		.last = core->last,
		.next = core->last + found.size,
		.target = target,
		.waypoint = found.waypoint,
		.branch_flags = core->returns ? TW_BRANCH_EXCEPTION_RETURN : 0,
		.taken = !core->exception && target != core->last + found.size
	};
}

static void take_instruction(struct emulated_core *core, uint32_t position)
{
	const unsigned interrupt = core->exception - FIRST_INTERRUPT;

	if (!core->last) {
		aarch32_trace_on(&core->encoder, position);
	} else if (core->exception == HARD_FAULT) {
		aarch32_exception(&core->encoder, ETM3_HARD_FAULT, position, true);
	} else {
		const struct aarch32_range range = range_of_last(core, position);

		aarch32_run(&core->encoder, &range);
		if (core->exception)
			aarch32_exception(&core->encoder, interrupt ? interrupt : ETM3_INTERRUPT_0,
					  position, false);
	}
	core->last = position;
	core->exception = core->returns = 0;
}

static void take_line(struct emulated_core *core, const char *line)
{
	static const char taking[] = "...taking pending nonsecure exception ";

	if (!strncmp(line, "Trace ", strlen("Trace ")))
		take_instruction(core, strtoul(strchr(line, '/') + 1, NULL, 16) | 1);
	else if (!strncmp(line, taking, strlen(taking)))
		core->exception = strtoul(line + strlen(taking), NULL, 10);
	else if (strstr(line, "successful exception return"))
		core->returns = true;
}

int main(int argc, char **argv)
{
	struct emulated_core core = { aarch32_encoder_of(&(struct tw_unit){ TW_PROTOCOL_ETM3,
									    .m_profile = true }),
				      scanner_new(TW_WALKER_FAST) };
	struct formatter formatter = { .id_period = 8, .fsync_period = 8 };
	char line[256];

	REQUIRE(argc == 2 && core.scanner, "usage: from_qemu ELF <LOG >TRACE");
	core.code = elf_section_bytes(argv[1], ".text");
	core.encoder.sync_period = 1024;
	while (fgets(line, sizeof(line), stdin))
		take_line(&core, line);
	aarch32_flush(&core.encoder);
	formatter_put(&formatter, TRACE_ID, core.encoder.out.items, core.encoder.out.count);
	formatter_flush(&formatter);
	return fwrite(formatter.out.items, formatter.out.count, 1, stdout) != 1;
}
