/* The format is in "Addenda to, and Errata in, the ABI for the Arm Architecture", section 3. */
#include "image/attributes.h"

#include "base/reader.h"

enum tag {
	TAG_FILE = 1,
	TAG_CPU_RAW_NAME = 4,
	TAG_CPU_NAME = 5,
	TAG_CPU_ARCH = 6,
	TAG_CPU_ARCH_PROFILE = 7,
	TAG_COMPATIBILITY = 32, /* a number and a string; above it, odd tags are strings */
};

enum cpu_arch {
	ARCH_V6_M = 11,
	ARCH_V6S_M = 12,
	ARCH_V7E_M = 13,
	ARCH_V8_M_BASELINE = 16,
	ARCH_V8_M_MAINLINE = 17,
	ARCH_V8_1_M_MAINLINE = 21,
};

static void read_file_attributes(struct reader reader, struct binary_image *image)
{
	while (reader_left(&reader)) {
		uint64_t tag = reader_varint(&reader);
		bool is_string = tag == TAG_CPU_RAW_NAME || tag == TAG_CPU_NAME ||
				 (tag > TAG_COMPATIBILITY && tag % 2);
		uint64_t value = is_string ? 0 : reader_varint(&reader);

		if (is_string || tag == TAG_COMPATIBILITY)
			reader_string(&reader);
		if (tag == TAG_CPU_ARCH) {
			image->armv6_m = value == ARCH_V6_M || value == ARCH_V6S_M;
			image->m_profile |= image->armv6_m || value == ARCH_V7E_M ||
					    value == ARCH_V8_M_BASELINE ||
					    value == ARCH_V8_M_MAINLINE ||
					    value == ARCH_V8_1_M_MAINLINE;
		}
		image->m_profile |= tag == TAG_CPU_ARCH_PROFILE && value == 'M';
		image->other_profile |= tag == TAG_CPU_ARCH_PROFILE && value && value != 'M';
	}
}

/* The rest of a part whose length field comes next, and counts header bytes before the rest. */
static struct reader read_part(struct reader *reader, uint64_t header)
{
	return reader_part(reader, reader_u32(reader) - header);
}

/* A Cortex-M's flash begins with a stack pointer and the Thumb addresses of its handlers. */
static bool begins_with_vectors(const struct code_file *file, const struct segment *segment)
{
	bool is_there = code_file_fetch(file, segment->offset, 4 * sizeof(uint32_t));
	struct reader words = reader_of(segment->bytes, is_there ? (size_t)segment->size : 0);
	uint32_t stack = reader_u32(&words);
	uint32_t reset = reader_u32(&words);
	uint32_t nmi = reader_u32(&words);
	uint32_t hard_fault = reader_u32(&words);

	return !words.failed && stack && stack % sizeof(uint32_t) == 0 && reset & hard_fault & 1 &&
	       (!nmi || nmi & 1) && reset - segment->address < segment->size &&
	       hard_fault - segment->address < segment->size;
}

void attributes_read(const struct code_file *file, struct binary_image *image)
{
	GElf_Shdr header;
	Elf_Scn *section = code_file_section_of_type(file, SHT_ARM_ATTRIBUTES, &header);
	Elf_Data *data = elf_rawdata(code_file_fetch_section(file, section), NULL);
	struct reader reader;

	ARRAY_FOR(segment, &file->segments)
		image->m_profile |= !file->elf && begins_with_vectors(file, segment);
	image->other_profile = file->header.e_machine == EM_AARCH64;
	if (file->header.e_machine != EM_ARM || !data || !data->d_buf)
		return;
	reader = reader_of(data->d_buf, data->d_size);
	reader.big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB;
	if (reader_u8(&reader) != 'A')
		return;
	while (reader_left(&reader)) {
		struct reader vendor = read_part(&reader, sizeof(uint32_t));

		if (strcmp(reader_string(&vendor), "aeabi") != 0)
			continue;
		while (reader_left(&vendor)) {
			uint8_t scope = reader_u8(&vendor);
			struct reader attributes = read_part(&vendor, 1 + sizeof(uint32_t));

			if (scope == TAG_FILE)
				read_file_attributes(attributes, image);
		}
	}
}
