/* From packets to branch lists. No code is read: a follower only keeps track of whose code runs. */
#include "decoder/branch_lists/lists.h"
#include "decoder/etm/follower.h"

#include <tracewalk/packets.h>

enum {
	/* A longer list is cut here. It would be 256 MiB of atoms without one address. */
	MAX_ATOMS = INT32_MAX - 64,
	NO_OWNER = -1,
};

/* Where the next atom belongs. */
enum list_state {
	NOWHERE,    /* until an address comes */
	AT_ADDRESS, /* it opens a list */
	IN_LIST,
};

/* Run-time addresses that one owner's addresses run in step with. */
struct owned_span {
	uint64_t start;
	uint64_t last;
	uint64_t shift;
	const struct tw_binary *binary;
	uint32_t scope; /* 0: the span is not set */
	int32_t owner;	/* or NO_OWNER */
};

struct list_source {
	struct follower follower;
	enum list_state state;
	uint64_t position; /* at run time */
	struct branch_list list;
	struct bytes atoms;
	struct owned_span span; /* of the latest list */
};

struct collector {
	struct tw_branch_lists *lists;
	struct workspace workspace;
	struct list_source *sources; /* one a unit */
	struct table by_offset;	     /* the binaries that are mapped by file offset */
	struct table owners;	     /* a binary to 1 + its index among the lists' owners */
};

const char *tw_branch_lists_caveat(const struct tw_unit *unit)
{
	if (!etm_is_protocol(unit->protocol))
		return NULL;

	struct etm_config config = etm_config_of(unit);

	if (config.return_stack)
		return "its return stack is on, so what follows a predicted return is lost; record "
		       "without retstack";
	if (config.max_speculation)
		return "it traces speculatively, so a list can hold atoms that were cancelled";
	if (config.waits_are_waypoints)
		return "it gives WFI and WFE an atom, which a branch list cannot say, so lists that "
		       "pass one are misread";
	return NULL;
}

/* How to give addresses in a binary that is not at hand, and what to add to those of spaces. */
static struct list_owner owner_without_code(const struct collector *collector,
					    const struct tw_binary *binary, uint64_t *shift)
{
	const struct tw_capture *capture = collector->workspace.capture;
	struct string_key path = string_key(tw_binary_path(binary));
	const uint64_t *told = table_find(&capture->hints.shifts, path.a, path.b);
	struct list_owner owner = { .binary = binary };

	if (table_find(&collector->by_offset, (uintptr_t)binary, 0)) {
		owner.base = told ? BASE_VIRTUAL : BASE_FILE_OFFSET;
		*shift += told ? *told : 0;
	} else if (binary == capture->hints.kernel && capture->hints.kernel_start) {
		owner.base = capture->hints.kernel_from_head ? BASE_KERNEL_HEAD : BASE_KERNEL_CODE;
		owner.kernel_start = capture->hints.kernel_start;
	}
	return owner;
}

static enum tw_status find_span(struct collector *collector, struct list_source *source)
{
	uint32_t number = source->follower.scope;
	const struct scope *scope = &collector->workspace.blocks.scopes.items[number];
	struct code code = spaces_find(collector->workspace.capture->spaces, scope->view,
				       scope->memory_spaces, source->position & ~POSITION_THUMB);
	enum binary_state state = code.binary ? binary_load(code.binary)->state : BINARY_NO_FILE;
	struct list_owner owner = { .binary = code.binary };
	struct owned_span *span = &source->span;
	uint64_t *known;

	*span = (struct owned_span){ code.start,  code.last, code.address - code.start,
				     code.binary, number,    NO_OWNER };
	if (state == BINARY_NO_FILE || (state == BINARY_LOADED && !code.bytes))
		return TW_OK;
	if (!code.bytes)
		owner = owner_without_code(collector, code.binary, &span->shift);
	known = table_put(&collector->owners, (uintptr_t)code.binary, 0);
	if (!known || state == BINARY_NO_MEMORY)
		return TW_ENOMEM;
	if (!*known) {
		uint32_t index;

		TRY(lists_add_owner(collector->lists, &owner, &index));
		*known = (uint64_t)index + 1;
	}
	span->owner = (int32_t)(*known - 1);
	return TW_OK;
}

static enum tw_status lose(struct collector *collector, const struct list_source *source,
			   const struct tw_packet *packet, struct tw_loss loss)
{
	loss.count = 1;
	loss.buffer = packet->run->buffer;
	loss.run = packet->run->index;
	loss.offset = packet->offset;
	loss.address = source->position;
	return losses_add(&collector->lists->losses, &loss);
}

static enum tw_status open_list(struct collector *collector, struct list_source *source,
				const struct tw_packet *packet)
{
	const struct owned_span *span = &source->span;
	uint64_t address = source->position & ~POSITION_THUMB;

	source->state = NOWHERE;
	TRY(workspace_status(&collector->workspace));
	if (!source->follower.wanted)
		return TW_OK;
	if (span->scope != source->follower.scope || address < span->start || address > span->last)
		TRY(find_span(collector, source));
	if (span->owner == NO_OWNER)
		return lose(collector, source, packet,
			    (struct tw_loss){ .reason = reason_for_no_code(span->binary),
					      .binary = span->binary });
	source->state = IN_LIST;
	source->list = (struct branch_list){ .position = source->position + span->shift,
					     .count = 1,
					     .owner = (uint32_t)span->owner };
	return TW_OK;
}

/* Ends the open list, if there is one, and forgets the address. */
static enum tw_status close_list(struct collector *collector, struct list_source *source)
{
	bool is_open = source->state == IN_LIST;

	source->state = NOWHERE;
	return is_open ? lists_add(collector->lists, source->list, source->atoms.items) : TW_OK;
}

/* Sets the atoms from number first on, and clears the bits after them. */
static enum tw_status put_atoms(struct list_source *source, uint32_t first, uint64_t atoms,
				uint32_t count)
{
	struct bytes *bytes = &source->atoms;

	bytes->count = first / 8;
	if (first % 8)
		atoms = atoms << first % 8 | (bytes->items[bytes->count] & (BIT(first % 8) - 1));
	bytes_put_le(bytes, atoms, sizeof(atoms));
	source->list.atom_count = first + count;
	return bytes->failed ? TW_ENOMEM : TW_OK;
}

static enum tw_status take_atoms(struct collector *collector, struct list_source *source,
				 const struct tw_packet *packet)
{
	if (source->state == AT_ADDRESS && packet->atom_count)
		TRY(open_list(collector, source, packet));
	if (source->state != IN_LIST)
		return TW_OK;
	if (source->list.atom_count < MAX_ATOMS)
		return put_atoms(source, source->list.atom_count, packet->atoms,
				 packet->atom_count);
	TRY(lose(collector, source, packet,
		 (struct tw_loss){ .reason = TW_LOSS_UNSUPPORTED,
				   .detail = "a branch list is past the limit of 2^31 atoms; write "
					     "--format jsonl instead" }));
	return close_list(collector, source);
}

/* Takes back what is still in the open list. Earlier lists stay as they are. */
static enum tw_status take_correction(struct collector *collector, struct list_source *source,
				      const struct tw_packet *packet)
{
	TRY(take_atoms(collector, source, packet));
	if (source->state != IN_LIST)
		return packet->count || packet->mispredict ? close_list(collector, source) : TW_OK;
	if (source->list.atom_count < (uint64_t)packet->count + packet->mispredict) {
		source->state = NOWHERE;
		return TW_OK;
	}

	uint32_t left = source->list.atom_count - packet->count;

	if (packet->mispredict)
		source->atoms.items[(left - 1) / 8] ^= (uint8_t)BIT((left - 1) % 8);
	return put_atoms(source, left, 0, 0);
}

static void take_context(struct list_source *source, const struct tw_packet *packet)
{
	struct context context = source->follower.state.context;

	if (!packet->has_context)
		return;
	note_context(&context, &packet->context);
	follower_set_context(&source->follower, &context);
}

static enum tw_status take_address(struct collector *collector, struct list_source *source,
				   const struct tw_packet *packet)
{
	TRY(close_list(collector, source));
	take_context(source, packet);
	source->position = packet->address | packet->thumb;
	source->state = packet->has_address ? AT_ADDRESS : NOWHERE;
	return TW_OK;
}

static enum tw_status take_packet(struct collector *collector, struct list_source *source,
				  const struct tw_packet *packet)
{
	switch (packet->kind) {
	case TW_PACKET_ATOM:
		return take_atoms(collector, source, packet);
	case TW_PACKET_CANCEL:
	case TW_PACKET_MISPREDICT:
		return take_correction(collector, source, packet);
	case TW_PACKET_ADDRESS:
		return take_address(collector, source, packet);
	case TW_PACKET_CONTEXT:
		take_context(source, packet);
		return TW_OK;
	case TW_PACKET_TIMESTAMP:
		follower_set_timestamp(&source->follower, packet->value);
		return TW_OK;
	case TW_PACKET_Q:
	case TW_PACKET_SOURCE_ADDRESS:
		TRY(lose(collector, source, packet,
			 (struct tw_loss){ .reason = TW_LOSS_UNSUPPORTED,
					   .detail = "branch lists cannot hold Q or Source Address "
						     "packets; write --format jsonl instead" }));
		return packet->kind == TW_PACKET_Q ? take_address(collector, source, packet)
						   : close_list(collector, source);
	case TW_PACKET_UNSYNCED:
	case TW_PACKET_BAD:
	case TW_PACKET_OVERFLOW:
		follower_set_context(&source->follower, &(struct context){ 0 });
		return close_list(collector, source);
	case TW_PACKET_TRACE_ON:
	case TW_PACKET_DISCARD:
	case TW_PACKET_EXCEPTION:
	case TW_PACKET_PE_RESET:
	case TW_PACKET_TRANSACTION_FAILURE:
		return close_list(collector, source);
	default:
		return TW_OK;
	}
}

static enum tw_status take_packets(struct collector *collector, struct tw_packets *packets)
{
	const struct tw_capture *capture = collector->workspace.capture;
	const struct tw_packet *packet;
	enum tw_status status;

	while ((status = tw_packets_next(packets, &packet)) == TW_OK) {
		const struct unit *unit = (const struct unit *)packet->unit;
		const struct run *run = (const struct run *)packet->run;
		struct list_source *source = &collector->sources[unit - capture->units.items];

		if (unit->info.skipped)
			continue;
		if (source->follower.run != run) {
			TRY(close_list(collector, source));
			follower_start(&source->follower, &collector->workspace, run, unit);
		}
		TRY(take_packet(collector, source, packet));
	}
	if (status != TW_END)
		return status;
	for (size_t i = 0; i < capture->units.count; i++)
		TRY(close_list(collector, &collector->sources[i]));
	return losses_add_all(&collector->lists->losses, tw_packets_losses(packets));
}

static enum tw_status note_anchors(struct collector *collector, const struct spaces *spaces)
{
	const struct mapping *mapping;
	int32_t pid;

	for (size_t i = 0; (mapping = spaces_mapping_at(spaces, i, &pid)); i++)
		if (mapping->anchor == ANCHOR_FILE_OFFSET &&
		    !table_put(&collector->by_offset, (uintptr_t)mapping->binary, 0))
			return TW_ENOMEM;
	return TW_OK;
}

enum tw_status lists_collect(struct tw_branch_lists *lists, const struct tw_capture *capture,
			     const struct tw_decode_opts *opts)
{
	struct collector collector = {
		.lists = lists,
		.sources = calloc(capture->units.count + 1, sizeof(*collector.sources)),
	};
	enum tw_status status = workspace_init(&collector.workspace, capture, opts);
	struct tw_packets *packets = NULL;

	if (status == TW_OK)
		status = collector.sources ? note_anchors(&collector, capture->spaces) : TW_ENOMEM;
	if (status == TW_OK)
		status = tw_packets_new(capture, opts, &packets);
	if (status == TW_OK)
		status = take_packets(&collector, packets);
	for (size_t i = 0; collector.sources && i < capture->units.count; i++)
		ARRAY_FREE(&collector.sources[i].atoms);
	free(collector.sources);
	tw_packets_free(packets);
	workspace_free(&collector.workspace);
	table_free(&collector.by_offset);
	table_free(&collector.owners);
	return status;
}
