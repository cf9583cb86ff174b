/*
 * Atoms and plain addresses as packets, a segment at a time: which of the two comes next is hard
 * to predict. Each atom header has one item that is made once, and each address gets another.
 */
#include "decoder/etm4/atoms.h"
#include "decoder/etm4/front_end.h"

enum {
	ATOM_ITEMS = UINT8_MAX + 1 - ETM_ATOM
};

static void make_items(struct tw_packet *items)
{
	for (size_t i = 0; i < ATOM_ITEMS; i++) {
		items[i] = (struct tw_packet){ .kind = TW_PACKET_ATOM, .size = 1 };
		set_atoms_of_header(&items[i], (uint8_t)(ETM_ATOM + i));
	}
	for (size_t i = ATOM_ITEMS; i < MAX_PLAIN_ITEMS; i++)
		items[i].kind = TW_PACKET_ADDRESS;
}

/* Lists a segment's worth of bytes as atoms, whether or not they are. */
static ALWAYS_INLINE void list_atoms(uint16_t *restrict listed, const uint8_t *restrict bytes,
				     size_t at)
{
	typedef uint8_t bytes8 __attribute__((vector_size(8)));
	typedef uint16_t words8 __attribute__((vector_size(16)));
	bytes8 headers;

	memcpy(&headers, bytes + at, sizeof(headers));

	const words8 words = (__builtin_convertvector(headers, words8) - ETM_ATOM) *
				     (uint16_t)FIELD_PREP(PLAIN_ITEM, 1) +
			     (words8){ 0, 1, 2, 3, 4, 5, 6, 7 } + (uint16_t)at;

	memcpy(listed, &words, sizeof(words));
}

size_t etm4_next_plain_packets(struct etm4 *etm, const struct source_turn *turn,
			       struct plain_packets *packets)
{
	struct source_buffer *buffer = turn->buffer;
	const uint8_t *bytes = buffer->bytes + buffer->at;
	const struct address_forms *forms = &etm->forms;
	uint64_t history[ETM_ADDRESS_HISTORY + MAX_PLAIN_BYTES];
	uint64_t *past = parser_list_history(&etm->state.parser, history);
	const size_t end = MIN(turn->end - buffer->at, MAX_PLAIN_BYTES);
	struct length_table table;
	size_t at = 0, count = 0, item = ATOM_ITEMS;

	if (UNLIKELY(!packets->items->size))
		make_items(packets->items);
	etm4_make_length_table(etm, &table, bytes, end);
	address_forms_set_state(&etm->forms, etm->state.parser.aarch64);
	while (at < end && item < MAX_PLAIN_ITEMS) {
		const size_t atoms = table.atom_packets[at], size = table.sizes[at];

		list_atoms(packets->list + count, bytes, at);
		if (UNLIKELY(size > MAX_SEGMENT_SIZE) || UNLIKELY(at + size > end)) {
			const size_t taken = MIN(atoms, end - at);

			count += taken;
			at += taken;
			if (size != RUN_TOO_LONG)
				break;
			continue;
		}

		const size_t form = table.forms[at + atoms];

		*past = address_sent(forms, form, load_le64(bytes + at + atoms + 1)) |
			address_kept(forms, form, past);
		packets->items[item].size = (uint32_t)(size - atoms);
		set_address(&packets->items[item], *past++);
		packets->list[count + atoms] = plain_packet_of(item++, at + atoms);
		count += atoms + 1;
		at += size;
	}
	parser_take_history(&etm->state.parser, past);
	buffer->at += (uint32_t)at;
	return count;
}
