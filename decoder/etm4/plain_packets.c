/*
 * Packets in lists. Atoms and plain addresses are taken a segment at a time, because which of the
 * two comes next is hard to predict. Their items are made once, and only addresses are filled in.
 */
#include "decoder/etm4/atoms.h"
#include "decoder/etm4/front_end.h"

/* The items: one for each atom header, then those for addresses, then those for other packets. */
enum {
	ATOM_ITEMS = UINT8_MAX + 1 - ETM_ATOM,
	FIRST_OTHER_ITEM = MAX_PLAIN_ITEMS - 128,
};

_Static_assert((int)MAX_PLAIN_BYTES <= (int)WINDOW_SIZE, "one length table serves a list");

/* How far a list has got. */
struct cursor {
	const uint8_t *bytes;
	size_t at;
	struct listed_packet *listed; /* the next to fill in */
	struct tw_packet *address_item;
	uint64_t *past; /* in the history, after the newest address */
};

static void make_items(struct tw_packet *items)
{
	for (size_t i = 0; i < ATOM_ITEMS; i++) {
		items[i] = (struct tw_packet){ .kind = TW_PACKET_ATOM, .size = 1 };
		set_atoms_of_header(&items[i], (uint8_t)(ETM_ATOM + i));
	}
	for (size_t i = ATOM_ITEMS; i < FIRST_OTHER_ITEM; i++)
		items[i].kind = TW_PACKET_ADDRESS;
}

/* Lists a segment's worth of bytes as atoms, whether or not they are. */
static ALWAYS_INLINE void list_atoms(struct listed_packet *restrict listed,
				     const uint8_t *restrict bytes, size_t at)
{
	typedef uint8_t bytes8 __attribute__((vector_size(8)));
	typedef uint16_t words8 __attribute__((vector_size(16)));
	bytes8 headers;

	memcpy(&headers, bytes + at, sizeof(headers));

	const words8 items = (__builtin_convertvector(headers, words8) - ETM_ATOM) *
			     (uint16_t)sizeof(struct tw_packet);
	const words8 starts = (words8){ 0, 1, 2, 3, 4, 5, 6, 7 } + (uint16_t)at;

	for (size_t i = 0; i < sizeof(headers); i++)
		listed[i] = (struct listed_packet){ items[i], starts[i] };
}

/* Lists the address that follows some atoms at the cursor. size is that of them all. */
static ALWAYS_INLINE void list_address(struct plain_packets *packets, struct cursor *cursor,
				       const struct address_forms *forms, size_t form, size_t atoms,
				       size_t size)
{
	const uint64_t payload = load_le64(cursor->bytes + cursor->at + atoms + 1);
	const uint64_t address =
		address_sent(forms, form, payload) | address_kept(forms, form, cursor->past);
	struct tw_packet *item = cursor->address_item++;

	*cursor->past++ = address;
	item->size = (uint32_t)(size - atoms);
	set_address(item, address);
	cursor->listed[atoms] = listed_packet_of(packets, item, cursor->at + atoms);
	cursor->listed += atoms + 1;
	cursor->at += size;
}

/* False, with the parser as it was, for a packet that is not whole, or that can show a loss. */
static NEVER_INLINE bool parse_other(struct etm4 *etm, const uint8_t *bytes, size_t size,
				     struct tw_packet *item)
{
	if (bytes[0] == ETM_EXTENSION ||
	    !etm_parse(&etm->state.parser, &etm->config, bytes, size, false, item))
		return false;
	/* A bad packet changes nothing else. */
	if (item->kind == TW_PACKET_BAD) {
		etm->state.parser.sync = PARSER_ALIGNED;
		return false;
	}
	address_forms_set_state(&etm->forms, etm->state.parser.aarch64);
	return true;
}

/*
 * Lists segments up to an index, and then any atoms before another packet. False if none is next.
 */
static ALWAYS_INLINE bool list_segments(struct plain_packets *packets, struct cursor *cursor,
					const struct address_forms *forms,
					const struct length_table *table, size_t end)
{
	while (cursor->at < end && cursor->address_item < packets->items + FIRST_OTHER_ITEM) {
		const size_t atoms = table->atom_packets[cursor->at],
			     size = table->sizes[cursor->at];

		list_atoms(cursor->listed, cursor->bytes, cursor->at);
		if (LIKELY(size <= MAX_SEGMENT_SIZE) && LIKELY(cursor->at + size <= end)) {
			list_address(packets, cursor, forms, table->forms[cursor->at + atoms],
				     atoms, size);
			continue;
		}

		const size_t taken = MIN(atoms, end - cursor->at);

		cursor->listed += taken;
		cursor->at += taken;
		if (size != RUN_TOO_LONG)
			return cursor->at < end;
	}
	return false;
}

size_t etm4_next_plain_packets(struct etm4 *etm, const struct source_turn *turn,
			       struct plain_packets *packets)
{
	struct source_buffer *buffer = turn->buffer;
	struct parser *parser = &etm->state.parser;
	const size_t end = MIN(turn->end - buffer->at, MAX_PLAIN_BYTES);
	struct tw_packet *other = packets->items + FIRST_OTHER_ITEM;
	uint64_t history[ETM_ADDRESS_HISTORY + MAX_PLAIN_ITEMS];
	struct cursor cursor = { .bytes = buffer->bytes + buffer->at,
				 .listed = packets->list,
				 .address_item = packets->items + ATOM_ITEMS };
	struct length_table table;

	if (UNLIKELY(!packets->items->size))
		make_items(packets->items);
	etm4_make_length_table(etm, &table, cursor.bytes, end);
	address_forms_set_state(&etm->forms, parser->aarch64);
	for (;; cursor.at += other++->size) {
		cursor.past = parser_list_history(parser, history);

		const bool other_is_next =
			list_segments(packets, &cursor, &etm->forms, &table, end);

		parser_take_history(parser, cursor.past);
		if (!other_is_next || other == packets->items + MAX_PLAIN_ITEMS ||
		    !parse_other(etm, cursor.bytes + cursor.at,
				 buffer->size - buffer->at - cursor.at, other))
			break;
		*cursor.listed++ = listed_packet_of(packets, other, cursor.at);
	}
	buffer->at += (uint32_t)cursor.at;
	return (size_t)(cursor.listed - packets->list);
}
