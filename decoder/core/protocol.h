/*
 * The seam between the protocols and all else. A protocol's front end turns one source's bytes into
 * packets, or into flow ops for the follower. It is called once for a buffer, never for an atom.
 */
#ifndef DECODER_CORE_PROTOCOL_H
#define DECODER_CORE_PROTOCOL_H

#include "decoder/core/exceptions.h"
#include "decoder/core/follower.h"

/* One more than the last of enum tw_protocol. */
enum {
	PROTOCOL_COUNT = 9
};

_Static_assert(PROTOCOL_COUNT - 1 <= MODE_PROTOCOL >> 2, "each protocol has modes of its own");

/* The first member of each protocol's own state. */
struct front_end {
	const struct protocol *protocol;
};

/* The bytes that a front end is to take. */
struct source_turn {
	struct source_buffer *buffer;
	uint32_t end; /* no packet is taken that begins here or later */
	bool final;   /* no more bytes follow those of the buffer, so a cut packet is bad */
};

/* A word in the list of plain packets. */
#define PLAIN_BYTE GENMASK(7, 0) /* where it begins, from where the buffer was */
#define PLAIN_ITEM GENMASK(15, 8)

enum {
	MAX_PLAIN_BYTES = PLAIN_BYTE + 1,
	MAX_PLAIN_ITEMS = (PLAIN_ITEM >> 8) + 1,
};

/*
 * The commonest packets, many at a time. Equal ones can share an item, because their bytes, offset,
 * run and unit are set as each is handed out. It begins as zeros, and one protocol has it alone.
 */
struct plain_packets {
	uint16_t list[MAX_PLAIN_BYTES + MAX_SEGMENT_SIZE];
	struct tw_packet items[MAX_PLAIN_ITEMS];
};

static inline uint16_t plain_packet_of(size_t item, size_t byte)
{
	return (uint16_t)(item << FIELD_SHIFT(PLAIN_ITEM) | byte);
}

/* Copying a blank is quicker than the string instruction that clearing compiles to. */
static ALWAYS_INLINE void packet_begin(struct tw_packet *packet, const uint8_t *bytes)
{
	static const struct tw_packet blank;

	*packet = blank;
	packet->bytes = bytes;
}

#define NO_LOSS ((enum tw_loss_reason)LOSS_REASON_COUNT)

/*
 * Of a protocol of samples, only start(), forget_code() and finish() are called. Its iterators
 * do the rest. One of
 * records has no flow_config(), save() or restore(), since nothing counts it or steps back in it.
 */
struct protocol {
	size_t size; /* of its front end, which begins as zeros */
	enum trace_kind kind;
	const struct exception_types *exception_types; /* NULL if it tells none */
	bool lacks_trace_id;
	bool cycles_precede_range; /* they are told for each instruction, and a range at its end */

	/* Settles a new unit's protocol by its registers, and sets skipped if it is not decoded. */
	void (*configure)(struct tw_unit *unit);
	struct flow_config (*flow_config)(const struct tw_unit *unit);

	/* Begins on the follower's run and unit, with no sync point seen. */
	void (*start)(struct front_end *front_end, struct follower *follower);
	/* Frees what it has allocated. May be NULL. */
	void (*release)(struct front_end *front_end);
	/* Drops the views and code that it has looked up itself. May be NULL. */
	void (*forget_code)(struct front_end *front_end);

	/*
	 * These two return false if the next packet is not whole yet. They then leave at most
	 * SOURCE_MAX_REST bytes unread.
	 */
	/* Sets all of a packet but its run and unit. *loss stays NO_LOSS unless it shows one. */
	bool (*next_packet)(struct front_end *front_end, const struct source_turn *turn,
			    struct tw_packet *packet, struct tw_loss *loss);
	/* Feeds the follower up to the end of the turn, or until follower_is_full(). */
	bool (*decode)(struct front_end *front_end, const struct source_turn *turn);

	/* A quicker way to the packets that come next and show no loss. Returns how many. May be
	 * NULL. */
	size_t (*next_plain_packets)(struct front_end *front_end, const struct source_turn *turn,
				     struct plain_packets *packets);

	/* The bytes have ended or broken off: gives the last flow ops. May be NULL. */
	void (*finish)(struct front_end *front_end);

	/* Equal states must be saved as equal bytes. restore() is false if memory ran out. */
	void (*save)(const struct front_end *front_end, struct bytes *saved);
	bool (*restore)(struct front_end *front_end, struct reader *saved);
};

#endif
