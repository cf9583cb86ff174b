#include "image/symbols/mini_debug_info.h"

#include "base/unpack.h"

enum {
	MAX_UNPACKED_SIZE = 256 << 20 /* a browser's takes some tens of MiB */
};

bool symbols_offer_mini_debug_info(struct symbols *symbols, const struct code_file *file,
				   struct code_file *mini)
{
	GElf_Shdr header;
	Elf_Scn *section = code_file_section(file, ".gnu_debugdata", &header);
	const Elf_Data *packed = elf_rawdata(code_file_fetch_section(file, section), NULL);
	struct bytes plain = { 0 };
	enum tw_status status;

	if (!packed || !packed->d_buf)
		return true;
	status = unpack(packed->d_buf, packed->d_size, MAX_UNPACKED_SIZE, &plain);
	mini->bytes = mini->memory = plain.items;
	mini->size = plain.count;
	if (status == TW_OK)
		status = code_file_parse_elf(mini, "", NULL);
	if (status != TW_OK) {
		code_file_close(mini);
		return status != TW_ENOMEM;
	}

	struct symbol_table table = symbol_table_of(mini, SHT_SYMTAB);

	return symbols_offer_table(symbols, file, &table);
}
