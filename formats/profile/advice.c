#include "formats/profile/advice.h"

#include "formats/text/escape.h"
#include "formats/text/names.h"

#include <stdarg.h>
#include <stdio.h>

void advise_warning(struct out *notes, const struct tw_binary *binary, const char *format, ...)
{
	char text[OUT_MAX_RESERVE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	out_text(notes, "warning: ");
	out_safe(notes, tw_binary_path(binary));
	out_format(notes, " %s\n", text);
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
	return image->state == BINARY_LOADED && image->is_elf;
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

void advise_argument(struct out *notes, const char *flag, const char *value)
{
	out_format(notes, " %s", flag);
	out_shell_word(notes, value);
}

void advise_result(struct out *notes, const char *flag, const struct tw_binary *binary,
		   const char *extension)
{
	advise_argument(notes, flag, binary_short_name(binary));
	out_text(notes, extension);
}
