#include "analysis/calls/landing_pads.h"

#include "base/reader.h"
#include "image/binary.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#define ENCODING_FORMAT GENMASK(3, 0)
#define ENCODING_BASE	GENMASK(6, 4)

struct reading {
	struct landing_pads *pads;
	const struct tw_binary *binary;
	uint8_t ident[EI_NIDENT];
	size_t pointer_size;
	/* LSDAs do not overlap, so one that is named again must not multiply the work. */
	uint64_t room;
};

/* The segment that holds some tables. */
struct memory {
	struct reader reader;
	uint64_t address; /* of the reader's first byte */
};

/* How the FDEs of a CIE give their pointers. */
struct encodings {
	uint8_t code;
	uint8_t lsda;
};

/* From an address to the end of its segment; empty if there is none. */
static struct memory memory_at(const struct tw_binary *binary, uint64_t address)
{
	const struct segment *segment = binary_segment(binary, address);
	uint64_t skipped = segment ? address - segment->address : 0;

	if (!segment || !binary_fetch(binary, segment->bytes + skipped, segment->size - skipped))
		return (struct memory){ .reader.failed = true };
	return (struct memory){
		reader_of(segment->bytes + skipped, (size_t)(segment->size - skipped)), address
	};
}

/* It knows the encodings that compilers use for Arm, and fails at others. */
static uint64_t read_pointer(const struct reading *reading, struct memory *memory, uint8_t encoding)
{
	struct reader *reader = &memory->reader;
	uint64_t here = memory->address + reader->at;
	uint64_t value = 0;

	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		value = reader_uint(reader, reading->pointer_size);
		break;
	case DW_EH_PE_uleb128:
		value = reader_varint(reader);
		break;
	case DW_EH_PE_udata4:
		value = reader_u32(reader);
		break;
	case DW_EH_PE_sdata4:
		value = (uint64_t)(int32_t)reader_u32(reader);
		break;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = reader_u64(reader);
		break;
	default:
		reader->failed = true;
	}
	reader->failed |= (encoding & ENCODING_BASE) > DW_EH_PE_pcrel;
	return value && encoding & DW_EH_PE_pcrel ? here + value : value;
}

static enum tw_status add_site(struct reading *reading, struct call_site site, uint64_t pad)
{
	struct landing_pads *pads = reading->pads;
	uint64_t *latest = table_put(&pads->pads, (uintptr_t)reading->binary, pad);

	if (!latest)
		return TW_ENOMEM;
	site.next = (size_t)*latest;
	if (!ARRAY_PUSH(&pads->sites, site))
		return TW_ENOMEM;
	*latest = pads->sites.count;
	return TW_OK;
}

static enum tw_status read_lsda(struct reading *reading, uint64_t address, uint64_t function)
{
	struct memory lsda = memory_at(reading->binary, address);
	struct reader *reader = &lsda.reader;
	uint8_t encoding = reader_u8(reader);
	uint64_t pad_base =
		encoding == DW_EH_PE_omit ? function : read_pointer(reading, &lsda, encoding);

	if (reader_u8(reader) != DW_EH_PE_omit)
		reader_varint(reader); /* where the types are */
	encoding = reader_u8(reader);

	uint64_t size = reader_varint(reader);

	if (size > MIN(reading->room, reader_left(reader)))
		return TW_OK;
	reading->room -= size;
	reader->size = reader->at + (size_t)size;
	while (reader_left(reader) && !reader->failed) {
		struct call_site site = { .start = function +
						   read_pointer(reading, &lsda, encoding) };

		site.size = read_pointer(reading, &lsda, encoding);

		uint64_t pad = read_pointer(reading, &lsda, encoding);

		reader_varint(reader); /* the action */
		if (pad && !reader->failed)
			TRY(add_site(reading, site, pad_base + pad));
	}
	return TW_OK;
}

static struct encodings encodings_of(const struct reading *reading, const Dwarf_CIE *cie)
{
	struct memory data = { reader_of(cie->augmentation_data, cie->augmentation_data_size), 0 };
	struct encodings encodings = { DW_EH_PE_absptr, DW_EH_PE_omit };

	if (*cie->augmentation != 'z')
		return encodings;
	for (const char *letter = cie->augmentation; *letter; letter++) {
		if (*letter == 'P')
			read_pointer(reading, &data, reader_u8(&data.reader));
		else if (*letter == 'L')
			encodings.lsda = reader_u8(&data.reader);
		else if (*letter == 'R')
			encodings.code = reader_u8(&data.reader);
	}
	if (data.reader.failed)
		encodings.lsda = DW_EH_PE_omit;
	return encodings;
}

static enum tw_status read_fde(struct reading *reading, const struct memory *frames,
			       const Dwarf_FDE *fde, struct encodings encodings)
{
	struct memory fields = { reader_of(fde->start, (size_t)(fde->end - fde->start)),
				 frames->address + (uint64_t)(fde->start - frames->reader.data) };
	uint64_t function = read_pointer(reading, &fields, encodings.code);

	read_pointer(reading, &fields, encodings.code); /* its size */
	reader_varint(&fields.reader);			/* that of what follows */

	uint64_t lsda = read_pointer(reading, &fields, encodings.lsda);

	return lsda && !fields.reader.failed ? read_lsda(reading, lsda, function) : TW_OK;
}

/* cies leads from the offset of each to its encodings, which always come before its FDEs. */
static enum tw_status read_entries(struct reading *reading, const struct memory *frames,
				   struct table *cies)
{
	Elf_Data data = { .d_buf = (uint8_t *)frames->reader.data, .d_size = frames->reader.size };
	Dwarf_CFI_Entry entry;

	for (Dwarf_Off at = 0, next;
	     !dwarf_next_cfi(reading->ident, &data, true, at, &next, &entry); at = next) {
		bool is_cie = dwarf_cfi_cie_p(&entry);
		uint64_t *kept = is_cie ? table_put(cies, at, 0)
					: table_find(cies, entry.fde.CIE_pointer, 0);
		struct encodings encodings;

		if (!kept)
			return is_cie ? TW_ENOMEM : TW_OK;
		if (is_cie) {
			encodings = encodings_of(reading, &entry.cie);
			memcpy(kept, &encodings, sizeof(encodings));
			continue;
		}
		memcpy(&encodings, kept, sizeof(encodings));
		if (encodings.lsda != DW_EH_PE_omit)
			TRY(read_fde(reading, frames, &entry.fde, encodings));
	}
	return TW_OK;
}

static enum tw_status read_binary(struct landing_pads *pads, const struct tw_binary *binary)
{
	const struct binary_image *image = binary_load(binary);
	struct reading reading = {
		.pads = pads,
		.binary = binary,
		.ident = { [EI_CLASS] = image->is_64_bit ? ELFCLASS64 : ELFCLASS32,
			   [EI_DATA] = ELFDATA2LSB },
		.pointer_size = image->is_64_bit ? sizeof(uint64_t) : sizeof(uint32_t),
	};
	struct table cies = { 0 };
	uint64_t address;

	if (!binary_section_address(binary, ".eh_frame", &address))
		return TW_OK;
	for (size_t i = 0; i < image->segment_count; i++)
		reading.room = MAX(reading.room, image->segments[i].size);

	struct memory frames = memory_at(binary, address);
	enum tw_status status = read_entries(&reading, &frames, &cies);

	table_free(&cies);
	return status;
}

enum tw_status landing_pad_at(struct landing_pads *pads, const struct tw_binary *binary,
			      uint64_t address, size_t *pad)
{
	if (UNLIKELY(!table_find(&pads->binaries, (uintptr_t)binary, 0))) {
		if (!table_put(&pads->binaries, (uintptr_t)binary, 0))
			return TW_ENOMEM;
		TRY(read_binary(pads, binary));
	}

	const uint64_t *number = table_find(&pads->pads, (uintptr_t)binary, address);

	*pad = number ? (size_t)*number : 0;
	return TW_OK;
}

bool landing_pad_serves(const struct landing_pads *pads, size_t pad, uint64_t return_address)
{
	for (; pad; pad = pads->sites.items[pad - 1].next)
		if (return_address - 1 - pads->sites.items[pad - 1].start <
		    pads->sites.items[pad - 1].size)
			return true;
	return false;
}

void landing_pads_free(struct landing_pads *pads)
{
	table_free(&pads->binaries);
	table_free(&pads->pads);
	ARRAY_FREE(&pads->sites);
}
