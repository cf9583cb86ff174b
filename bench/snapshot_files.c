#include "bench/snapshot_files.h"

#include "decoder/etm3x/config.h"
#include "formats/registers.h"

#include <err.h>
#include <inttypes.h>
#include <stdarg.h>

FILE *create_file(const char *format, ...)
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

void finish_file(FILE *file)
{
	if (ferror(file) || fclose(file))
		err(EXIT_FAILURE, "cannot write the snapshot");
}

void write_images(const image_array *images)
{
	ARRAY_FOR(image, images) {
		FILE *file = create_file("%" PRIx64 ".bin", image->start);

		fwrite(image->bytes, 1, image->last - image->start + 1, file);
		finish_file(file);
	}
}

void write_devices(const struct tw_unit *unit, const image_array *images)
{
	static const char *const types[] = { [TW_PROTOCOL_ETM4] = "ETM4",
					     [TW_PROTOCOL_ETE] = "ETE",
					     [TW_PROTOCOL_PTM] = "PTM1.1",
					     [TW_PROTOCOL_ETM3] = "ETM3.5" };
	const char *a_profile_core = is_etm3x(unit->protocol) ? "Cortex-A15" : "Cortex-A57";
	struct tw_registers registers = unit->registers;
	const struct named_register *named;
	FILE *file = create_file("core%u.ini", unit->trace_id);

	fprintf(file, "[device]\nname=core%u\nclass=core\ntype=%s\n", unit->trace_id,
		unit->m_profile ? "Cortex-M4" : a_profile_core);
	ARRAY_FOR(image, images)
		fprintf(file, "[dump%td]\nfile=%" PRIx64 ".bin\naddress=0x%" PRIx64 "\n",
			image - images->items + 1, image->start, image->start);
	finish_file(file);

	file = create_file("unit%u.ini", unit->trace_id);
	fprintf(file, "[device]\nname=unit%u\nclass=trace_source\ntype=%s\n[regs]\n",
		unit->trace_id, types[unit->protocol]);
	registers.trctraceidr = unit->trace_id;
	for (size_t i = 0; (named = register_at(i)); i++)
		if (register_is_of(named, unit->protocol))
			fprintf(file, "%s=0x%x\n", named->name, register_get(&registers, named));
	finish_file(file);
}

void write_lists(enum tw_framing framing, const struct bytes *ids)
{
	FILE *file = create_file("snapshot.ini");

	fputs("[snapshot]\nversion=1.0\n[trace]\nmetadata=trace.ini\n[device_list]\n", file);
	ARRAY_FOR(id, ids)
		fprintf(file, "core%u=core%u.ini\nunit%u=unit%u.ini\n", *id, *id, *id, *id);
	finish_file(file);

	file = create_file("trace.ini");
	fprintf(file,
		"[trace_buffers]\nbuffers=buffer0\n[buffer0]\nname=part\nfile=trace.bin\nformat=%s\n",
		framing == TW_FRAMING_NONE ? "source_data" : "coresight");
	fputs("[source_buffers]\n", file);
	ARRAY_FOR(id, ids)
		fprintf(file, "unit%u=part\n", *id);
	fputs("[core_trace_sources]\n", file);
	ARRAY_FOR(id, ids)
		fprintf(file, "core%u=unit%u\n", *id, *id);
	finish_file(file);
}
