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

enum {
	MAX_PLAIN_BYTES = 1024,
	MAX_PLAIN_ITEMS = 384,
};

struct listed_packet {
	uint16_t item;	/* in bytes from the first, which spares each packet a multiplication */
	uint16_t start; /* from where the buffer was */
};

_Static_assert(sizeof(struct tw_packet[MAX_PLAIN_ITEMS]) <= UINT16_MAX, "any item can be listed");

/*
 * The commonest packets, many at a time. Equal ones can share an item, because their bytes, offset,
 * run and unit are set as each is handed out. It begins as zeros, and one protocol has it alone.
 */
struct plain_packets {
	struct tw_packet items[MAX_PLAIN_ITEMS];
	struct listed_packet list[MAX_PLAIN_BYTES + MAX_SEGMENT_SIZE];
};

static ALWAYS_INLINE struct listed_packet
listed_packet_of(const struct plain_packets *packets, const struct tw_packet *item, size_t start)
{
	return (struct listed_packet){
		(uint16_t)((const uint8_t *)item - (const uint8_t *)packets->items), (uint16_t)start
	};
}

static ALWAYS_INLINE struct tw_packet *listed_item(struct plain_packets *packets,
						   const struct listed_packet *listed)
{
	return (struct tw_packet *)((uint8_t *)packets->items + listed->item);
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
 * do the rest. One of records has no flow_config(), save() or restore(), since nothing counts it or
 * steps back in it.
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

	/*
	 * A quicker way to the packets that come next and show no loss. Returns how many. May be
	 * NULL.
	 */
	size_t (*next_plain_packets)(struct front_end *front_end, const struct source_turn *turn,
				     struct plain_packets *packets);

	/* The bytes have ended or broken off: gives the last flow ops. May be NULL. */
	void (*finish)(struct front_end *front_end);

	/* Equal states must be saved as equal bytes. restore() is false if memory ran out. */
	void (*save)(const struct front_end *front_end, struct bytes *saved);
	bool (*restore)(struct front_end *front_end, struct reader *saved);
};

#endif
