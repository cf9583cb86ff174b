/*
 * An atom is an instruction of any kind. An exception can cancel the newest, so that is held back,
 * with the ops after it, until another comes or the path breaks off.
 */
#include "decoder/etm3/etm3.h"

enum {
	/* More than a branch, a sync point, a context and a timestamp give together. */
	MAX_HELD_OPS = 16
};

struct etm3 {
	struct etm3x shared;		   /* first: a pointer to it is a pointer to this */
	struct flow_op held[MAX_HELD_OPS]; /* the first has the newest instruction */
	uint8_t held_count;
};

static struct etm3 *etm3_of(struct etm3x *shared)
{
	return (struct etm3 *)shared;
}

static struct flow_config flow_config(const struct tw_unit *unit)
{
	struct flow_config flow = etm3x_flow_config(unit);

	flow.atom_scope =
		etm3x_config_of(unit).atom_per_halfword ? ATOM_PER_HALFWORD : ATOM_PER_INSTRUCTION;
	flow.lacks_address = "an indirect branch with no address; check that this code ran";
	return flow;
}

static void commit(struct etm3x *shared)
{
	struct etm3 *etm = etm3_of(shared);

	for (size_t i = 0; i < etm->held_count; i++)
		if (etm->held[i].kind != OP_NONE)
			follow_op(shared->follower, &etm->held[i]);
	etm->held_count = 0;
}

/* A core can wait for any number of cycles, so their counts are added up. */
static bool add_cycles(struct flow_op *last, const struct flow_op *op)
{
	if (last->kind != OP_CYCLE_COUNT || op->kind != OP_CYCLE_COUNT ||
	    op->count > UINT32_MAX - last->count)
		return false;
	last->count += op->count;
	return true;
}

static void give(struct etm3x *shared, const struct flow_op *op)
{
	struct etm3 *etm = etm3_of(shared);

	if (etm->held_count && add_cycles(&etm->held[etm->held_count - 1], op))
		return;
	if (op->kind == OP_INSTRUCTIONS || op->kind == OP_EXCEPTION ||
	    etm->held_count == MAX_HELD_OPS)
		commit(shared);
	if (etm->held_count || op->kind == OP_INSTRUCTIONS)
		etm->held[etm->held_count++] = *op;
	else
		follow_op(shared->follower, op);
}

/* Takes back the held ops of a kind. False if there were none. */
static bool drop(struct etm3 *etm, enum flow_op_kind kind)
{
	bool found = false;

	for (size_t i = 0; i < etm->held_count; i++) {
		if (etm->held[i].kind == kind) {
			etm->held[i].kind = OP_NONE;
			found = true;
		}
	}
	return found;
}

static void cancel(struct etm3 *etm)
{
	struct flow_op *newest = &etm->held[0];
	const bool returned = drop(etm, OP_EXCEPTION_RETURN);

	drop(etm, OP_ADDRESS);
	/*
	 * On the M profile the unstacking is then what was cut short, and the instruction stands.
	 */
	if (etm->held_count && !(returned && etm->shared.config.m_profile)) {
		newest->value &= BIT(--newest->count) - 1;
		newest->kind = newest->count ? OP_INSTRUCTIONS : OP_NONE;
	}
	commit(&etm->shared);
}

static void take(struct etm3x *shared, const struct tw_packet *packet)
{
	etm3x_give_cycles(shared, packet);
	if (packet->cancel)
		cancel(etm3_of(shared));
	if (packet->atom_count) {
		const struct flow_op op = etm3x_atoms_op(OP_INSTRUCTIONS, packet);

		give(shared, &op);
	}
}

static void start(struct front_end *front_end, struct follower *follower)
{
	static const struct etm3x_rules rules = { etm3_parse, take, give, commit };
	struct etm3 *etm = (struct etm3 *)front_end;

	etm3x_start(&etm->shared, follower, &rules);
	etm->held_count = 0;
}

static void save(const struct front_end *front_end, struct bytes *saved)
{
	const struct etm3 *etm = (const struct etm3 *)front_end;

	etm3x_save(front_end, saved);
	bytes_put_le(saved, etm->held_count, sizeof(etm->held_count));
	bytes_put(saved, etm->held, etm->held_count * sizeof(*etm->held));
}

static bool restore(struct front_end *front_end, struct reader *saved)
{
	struct etm3 *etm = (struct etm3 *)front_end;

	etm3x_restore(front_end, saved);
	etm->held_count = reader_u8(saved);
	for (size_t i = 0; i < etm->held_count; i++)
		memcpy(&etm->held[i], reader_bytes(saved, sizeof(*etm->held)), sizeof(*etm->held));
	return true;
}

const struct protocol etm3_protocol = {
	.size = sizeof(struct etm3),
	.kind = TRACE_FLOW,
	.exception_types = &etm3x_exception_types,
	.cycles_precede_range = true,
	.configure = etm3x_configure,
	.flow_config = flow_config,
	.start = start,
	.next_packet = etm3x_next_packet,
	.decode = etm3x_decode,
	.finish = etm3x_finish,
	.save = save,
	.restore = restore,
};
