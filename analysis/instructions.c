#include "analysis/instructions.h"

#include "disasm/it_block.h"
#include "image/binary.h"

enum tw_status scan_binary(struct scanner *scanner, const struct tw_binary *binary, enum tw_isa isa,
			   uint64_t address, uint32_t limit, struct stretch *stretch)
{
	const struct segment *segment = binary_segment(binary, address);

	*stretch = (struct stretch){ 0 };
	if (!segment)
		return TW_OK;

	uint64_t at = address - segment->address;

	if (limit > 1 && !binary_fetch(binary, segment->bytes + at, MIN(limit, segment->size - at)))
		return TW_OK;
	return scanner_scan(scanner,
			    &(struct scan_request){ .code = segment->bytes,
						    .size = segment->size,
						    .start = at,
						    .limit = limit,
						    .address = address,
						    .isa = isa },
			    stretch);
}

enum tw_status disassemble(struct scanner *scanner, const struct tw_binary *binary, enum tw_isa isa,
			   uint64_t address, struct instruction_text *text)
{
	const struct segment *segment = binary_segment(binary, address);

	*text = (struct instruction_text){ 0 };
	if (!segment)
		return TW_OK;

	uint64_t at = address - segment->address;

	return scanner_text(scanner, isa, it_state_at(binary, isa, address), segment->bytes + at,
			    segment->size - at, address, text);
}
