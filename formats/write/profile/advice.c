#include "formats/write/profile/advice.h"

#include "analysis/source/dwarf_defects.h"
#include "base/store.h"
#include "formats/write/text/escape.h"

#include <elf.h>
#include <stdio.h>

void advise_warning(struct out *notes, const struct tw_binary *binary, const char *format, ...)
{
	FORMAT_INTO(text, OUT_MAX_RESERVE, format);
	out_text(notes, "warning: ");
	out_safe(notes, tw_binary_path(binary));
	out_format(notes, " %s\n", text);
}

/* Not a kernel module, a member of an archive, or big-endian. */
static bool is_usual_program(const char *path)
{
	uint8_t head[EI_NIDENT + sizeof(Elf64_Half)];
	struct store file;
	bool is_usual = store_open(&file, path, NULL) == TW_OK &&
			store_read(&file, 0, head, sizeof(head)) == TW_OK &&
			memcmp(head, ELFMAG, SELFMAG) == 0 && head[EI_DATA] == ELFDATA2LSB &&
			head[EI_NIDENT] != ET_REL;

	store_close(&file);
	return is_usual;
}

bool advise_of_file(struct out *notes, const struct tw_binary *binary, const char *consumer)
{
	const struct binary_image *image = binary_load(binary);

	if (image->state != BINARY_LOADED)
		advise_warning(notes, binary,
			       "was not found, and %s needs it; supply it with --sysroot or --elf",
			       consumer);
	else if (!image->is_elf)
		advise_warning(notes, binary, "is plain code, and %s reads only ELF files",
			       consumer);
	else if (!is_usual_program(image->file))
		advise_warning(notes, binary,
			       "is not a linked, little-endian ELF file of its own, which %s needs",
			       consumer);
	else
		return true;
	return false;
}

bool advise_of_dwarf(struct out *notes, const struct tw_binary *binary, const char *consumer)
{
	if (!binary_debug_file(binary))
		advise_warning(notes, binary,
			       "has no debug information, so %s will make nothing of its profile; "
			       "build it with -g, or supply its debug file",
			       consumer);
	return binary_debug_file(binary);
}

bool advise_of_functions(struct out *notes, const struct tw_binary_counts *counts,
			 const char *consumer)
{
	enum dwarf_defect defect = DWARF_IS_USABLE;

	if (find_dwarf_defect(counts, &defect) != TW_OK)
		out_fail(notes, ENOMEM);
	if (defect == DWARF_LACKS_DECLARATIONS)
		advise_warning(
			notes, counts->binary,
			"lacks debug information on functions that ran, so %s would drop or misplace "
			"their counts; give clang -g or -fdebug-info-for-profiling, and keep any .dwo files",
			consumer);
	if (defect == DWARF_OVERLAPS_LIVE_CODE)
		advise_warning(
			notes, counts->binary,
			"has debug information of discarded functions over code that ran, so %s would "
			"credit them; remove that with 'llvm-dwarfutil FILE FILE', and run this again",
			consumer);
	return defect == DWARF_IS_USABLE;
}

bool advise_of_symbols(struct out *notes, const struct tw_binary *binary, const char *consumer)
{
	uint64_t address;
	bool has_symbols = binary_section_address(binary, ".symtab", &address);

	if (!has_symbols)
		advise_warning(
			notes, binary,
			"is stripped, so %s will find no function in it; give the unstripped "
			"file with --elf",
			consumer);
	return has_symbols;
}

void advise_command(struct out *notes, const char *start)
{
	out_format(notes, "next: %s", start);
}

void advise_file(struct out *notes, const char *flag, const char *path)
{
	/* Otherwise it could be taken for an option, or for a file of options. */
	out_format(notes, " %s%s", flag, *path == '-' || *path == '@' ? "./" : "");
	out_shell_word(notes, path);
}
