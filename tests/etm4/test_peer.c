/*
 * OpenCSD's trc_pkt_lister reads generated trace, and finds the same ranges. So the encoder and
 * the decoder do not share a mistake.
 */
#include "tests/support/scenario.h"
#include "tests/support/toolchain.h"

#include <inttypes.h>
#include <stdio.h>

#define SEEDS 24

PRINTF_LIKE(2) static void write_text(const char *name, const char *format, ...)
{
	va_list arguments;
	char text[1024];

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	scratch_file(name, text, strlen(text));
}

static void write_cpu(const struct scenario *scenario, unsigned cpu)
{
	const struct tw_unit *unit = &scenario->cpus[cpu].unit;
	const struct tw_registers *registers = &unit->registers;
	char name[32];

	snprintf(name, sizeof(name), "core%u.ini", cpu);
	write_text(name,
		   "[device]\nname=core%u\nclass=core\ntype=%s\n"
		   "[dump1]\nfile=program.bin\naddress=%#" PRIx64 "\n"
		   "[dump2]\nfile=library.bin\naddress=%#" PRIx64 "\n"
		   "[dump3]\nfile=kernel.bin\naddress=%#" PRIx64 "\n",
		   cpu, unit->m_profile ? "Cortex-M4" : "Cortex-A57",
		   scenario->images[IMAGE_FIRST_PROCESS].address,
		   scenario->images[IMAGE_LIBRARY].address, scenario->images[IMAGE_KERNEL].address);
	snprintf(name, sizeof(name), "unit%u.ini", cpu);
	write_text(name,
		   "[device]\nname=unit%u\nclass=trace_source\ntype=%s\n[regs]\n"
		   "TRCCONFIGR=%#x\nTRCTRACEIDR=%#x\nTRCIDR0=%#x\nTRCIDR1=%#x\nTRCIDR2=%#x\n"
		   "TRCIDR8=%#x\nTRCDEVARCH=%#x\n",
		   cpu, unit->protocol == TW_PROTOCOL_ETE ? "ETE" : "ETM4", registers->trcconfigr,
		   registers->trctraceidr, registers->trcidr0, registers->trcidr1,
		   registers->trcidr2, registers->trcidr8, registers->trcdevarch);
}

/* OpenCSD needs four bytes to read a last instruction of two. */
static void write_image(const char *name, struct random_code *image)
{
	bytes_put_zeros(&image->bytes, 4);
	scratch_file(name, image->bytes.items, image->bytes.count);
}

/* The scratch folder becomes a snapshot of two CPUs, in frames. */
static void write_snapshot(struct scenario *scenario)
{
	struct bytes frames = scenario_frames(scenario);

	write_text("snapshot.ini", "[snapshot]\nversion=1.0\n[device_list]\n"
				   "device0=core0.ini\ndevice1=core1.ini\n"
				   "device2=unit0.ini\ndevice3=unit1.ini\n"
				   "[trace]\nmetadata=trace.ini\n");
	write_text("trace.ini", "[trace_buffers]\nbuffers=buffer0\n"
				"[buffer0]\nname=ETR\nfile=trace.bin\nformat=coresight\n"
				"[source_buffers]\nunit0=ETR\nunit1=ETR\n"
				"[core_trace_sources]\ncore0=unit0\ncore1=unit1\n");
	write_cpu(scenario, 0);
	write_cpu(scenario, 1);
	write_image("program.bin", &scenario->images[IMAGE_FIRST_PROCESS]);
	write_image("library.bin", &scenario->images[IMAGE_LIBRARY]);
	write_image("kernel.bin", &scenario->images[IMAGE_KERNEL]);
	scratch_file("trace.bin", frames.items, frames.count);
	ARRAY_FREE(&frames);
}

static void add_range(struct lines *lines, uint64_t start, uint64_t end, uint64_t instructions,
		      bool falls_through)
{
	lines_add(lines, "%" PRIx64 "-%" PRIx64 " of %" PRIu64 " %c", start, end, instructions,
		  falls_through ? 'N' : 'E');
}

static uint64_t number_after(const char *line, const char *label, int base)
{
	const char *at = strstr(line, label);

	REQUIRE(at, "no %s in %s", label, line);
	return strtoull(at + strlen(label), NULL, base);
}

static struct lines peer_ranges(uint8_t trace_id)
{
	FILE *file = fopen(scratch_path("listing"), "r");
	struct lines lines = { 0 };
	char line[1024];

	REQUIRE(file, "trc_pkt_lister wrote nothing");
	while (fgets(line, sizeof(line), file))
		if (strstr(line, "INSTR_RANGE") && number_after(line, "; ID:", 16) == trace_id)
			add_range(&lines, number_after(line, "range=", 16),
				  number_after(line, ":[", 16), number_after(line, "num_i(", 10),
				  strstr(line, ") N "));
	fclose(file);
	return lines;
}

static struct lines our_ranges(const struct element_list *elements, uint8_t trace_id)
{
	struct lines lines = { 0 };

	ARRAY_FOR(element, elements) {
		const struct tw_range *range = &element->range;

		if (element->kind == TW_ELEMENT_RANGE &&
		    (!element->unit || element->unit->trace_id == trace_id))
			add_range(&lines, range->start, range->end, range->instructions,
				  range_ends_in_branch(range) && !range->taken);
	}
	return lines;
}

/* Leaves out what docs/protocol.md lists as different in OpenCSD. */
static struct scenario_plan plan_for_peer(uint64_t seed)
{
	struct scenario_plan plan = scenario_plan(seed);

	plan.cpus = 2;
	plan.steps = 400;
	plan.framing = TW_FRAMING_MEMORY;
	plan.context_ids = false; /* a snapshot has one address space */
	plan.no_popping_calls = true;
	plan.commit_mode_1 |= plan.max_speculation > 0;
	if (plan.return_stack) {
		plan.opts.sync_period = plan.sync_odds = 0;
		plan.opts.plain_exceptions = true;
	}
	return plan;
}

TEST(trc_pkt_lister_agrees)
{
	for (uint64_t seed = 0; seed < SEEDS; seed++) {
		struct scenario_plan plan = plan_for_peer(seed);
		struct element_list elements;
		struct tw_capture *capture;
		struct scenario scenario;

		scenario_make(&scenario, &plan);
		write_snapshot(&scenario);
		run_in_scratch("trc_pkt_lister -ss_dir . -decode_only -logstdout >listing");
		REQUIRE_OK(tw_capture_open(scratch_path("."), NULL, &capture, NULL));
		elements = decode_elements(capture, NULL, 0, NULL);
		for (unsigned i = 0; i < plan.cpus; i++) {
			uint8_t id = scenario.cpus[i].unit.trace_id;
			struct lines peer = peer_ranges(id), ours = our_ranges(&elements, id);
			struct lines path = our_ranges(&scenario.cpus[i].path, id);

			REQUIRE(lines_match("our ranges and the path", &ours, &path),
				"seed %" PRIu64, seed);
			ours = our_ranges(&elements, id);
			REQUIRE(lines_match("OpenCSD's ranges and ours", &peer, &ours),
				"seed %" PRIu64, seed);
		}
		ARRAY_FREE(&elements);
		tw_capture_free(capture);
		scenario_free(&scenario);
	}
}

RUN_TESTS(cmocka_unit_test(trc_pkt_lister_agrees))
