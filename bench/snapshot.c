/*
 * bench-snapshot CAPTURE CODE BYTES FOLDER
 *
 * Writes about so many bytes from the middle of a capture into an empty folder, as a snapshot that
 * both tracewalk and trc_pkt_lister read. Whole runs of one buffer are joined, up to that size.
 */
#include "bench/images.h"
#include "bench/sample.h"
#include "decoder/frames/frame.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

PRINTF_LIKE(1) static FILE *create(const char *format, ...)
{
	va_list arguments;
	char name[64];
	FILE *file;

	va_start(arguments, format);
	vsnprintf(name, sizeof(name), format, arguments);
	va_end(arguments);
	file = fopen(name, "w");
	if (!file)
		err(EXIT_FAILURE, "%s", name);
	return file;
}

static void finish(FILE *file)
{
	if (ferror(file) || fclose(file))
		err(EXIT_FAILURE, "cannot write the snapshot");
}

/* The run in which a part of this size begins, if it is to lie in the middle. */
static const struct run *first_run(const struct tw_capture *capture, uint64_t size)
{
	uint64_t total = trace_bytes(capture);
	uint64_t before = (total - MIN(size, total)) / 2;

	ARRAY_FOR(run, &capture->runs) {
		if (before < run->info.size)
			return run;
		before -= run->info.size;
	}
	errx(EXIT_FAILURE, "the capture holds no trace");
}

/* Returns the last run that it took bytes from. */
static const struct run *write_trace(const struct tw_capture *capture, const struct run *first,
				     uint64_t size)
{
	const struct run *last = first;
	uint8_t *bytes = malloc(size);
	FILE *file = create("trace.bin");

	must_have(bytes);
	for (const struct run *run = first; size && run <= ARRAY_LAST(&capture->runs); run++) {
		size_t taken = MIN(size, run->info.size);

		if (strcmp(run->info.buffer, first->info.buffer) != 0)
			continue;
		must(tw_capture_read(capture, &run->info, run->info.offset, bytes, taken));
		fwrite(bytes, 1, taken, file);
		size -= taken;
		last = run;
	}
	finish(file);
	free(bytes);
	return last;
}

static void write_images(const image_array *images)
{
	ARRAY_FOR(image, images) {
		FILE *file = create("%" PRIx64 ".bin", image->start);

		fwrite(image->bytes, 1, image->last - image->start + 1, file);
		finish(file);
	}
}

static void write_devices(const struct tw_unit *unit, const image_array *images)
{
	const struct tw_registers *registers = &unit->registers;
	FILE *file = create("core%u.ini", unit->trace_id);

	fprintf(file, "[device]\nname=core%u\nclass=core\ntype=%s\n", unit->trace_id,
		unit->m_profile ? "Cortex-M4" : "Cortex-A57");
	ARRAY_FOR(image, images)
		fprintf(file, "[dump%td]\nfile=%" PRIx64 ".bin\naddress=0x%" PRIx64 "\n",
			image - images->items + 1, image->start, image->start);
	finish(file);

	file = create("unit%u.ini", unit->trace_id);
	fprintf(file, "[device]\nname=unit%u\nclass=trace_source\ntype=%s\n", unit->trace_id,
		unit->protocol == TW_PROTOCOL_ETE ? "ETE" : "ETM4");
	fprintf(file,
		"[regs]\nTRCCONFIGR=0x%x\nTRCTRACEIDR=0x%x\nTRCIDR0=0x%x\nTRCIDR1=0x%x\n"
		"TRCIDR2=0x%x\nTRCIDR8=0x%x\nTRCDEVARCH=0x%x\n",
		registers->trcconfigr, unit->trace_id, registers->trcidr0, registers->trcidr1,
		registers->trcidr2, registers->trcidr8, registers->trcdevarch);
	finish(file);
}

/* Each unit's trace ID is its number, and its core's. */
static void write_lists(const struct run *run, const struct bytes *ids)
{
	FILE *file = create("snapshot.ini");

	fputs("[snapshot]\nversion=1.0\n[trace]\nmetadata=trace.ini\n[device_list]\n", file);
	ARRAY_FOR(id, ids)
		fprintf(file, "core%u=core%u.ini\nunit%u=unit%u.ini\n", *id, *id, *id, *id);
	finish(file);

	file = create("trace.ini");
	fprintf(file,
		"[trace_buffers]\nbuffers=buffer0\n[buffer0]\nname=part\nfile=trace.bin\nformat=%s\n",
		run->info.framing == TW_FRAMING_NONE ? "source_data" : "coresight");
	fputs("[source_buffers]\n", file);
	ARRAY_FOR(id, ids)
		fprintf(file, "unit%u=part\n", *id);
	fputs("[core_trace_sources]\n", file);
	ARRAY_FOR(id, ids)
		fprintf(file, "core%u=unit%u\n", *id, *id);
	finish(file);
}

int main(int argc, char **argv)
{
	uint64_t size = argc == 5 ? strtoull(argv[3], NULL, 10) / FRAME_SIZE * FRAME_SIZE : 0;

	if (!size)
		errx(2, "usage: bench-snapshot CAPTURE CODE BYTES FOLDER");

	struct tw_capture *capture = must_open(argv[1], argv[2]);
	const struct run *first = first_run(capture, size);
	const struct mapping *mapping;
	struct bytes ids = { 0 };
	int32_t pid;

	if (first->info.framing != TW_FRAMING_NONE && first->info.framing != TW_FRAMING_MEMORY)
		errx(EXIT_FAILURE, "%s: trace from a port cannot be cut into parts", argv[1]);
	/* Binaries are loaded on first use, perhaps by relative paths. */
	for (size_t i = 0; (mapping = spaces_mapping_at(capture->spaces, i, &pid)); i++)
		if (mapping->binary)
			binary_load(mapping->binary);
	if (chdir(argv[4]))
		err(EXIT_FAILURE, "%s", argv[4]);

	image_array images =
		images_of(capture, run_view(capture, write_trace(capture, first, size)));

	write_images(&images);
	ARRAY_FOR(unit, &capture->units) {
		if (!unit_feeds(capture, unit, first))
			continue;
		must_have(ARRAY_PUSH(&ids, unit->info.trace_id));
		write_devices(&unit->info, &images);
	}
	write_lists(first, &ids);
	ARRAY_FREE(&ids);
	ARRAY_FREE(&images);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
