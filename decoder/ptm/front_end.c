/* An atom is a waypoint, as in ETMv4. An address is one too, and nothing is ever taken back. */
#include "decoder/ptm/ptm.h"

static struct flow_config flow_config(const struct tw_unit *unit)
{
	const struct etm3x_config config = etm3x_config_of(unit);
	struct flow_config flow = etm3x_flow_config(unit);

	flow.return_stack = config.return_stack;
	flow.pops_at_once = true;
	flow.optional_waypoints = config.barriers_are_waypoints ? BARRIERS_ARE_WAYPOINTS : 0;
	flow.lacks_address =
		"an indirect branch with no address; check that this code ran, and if the "
		"return stack was on, that ETMCR has bit 29 set (--reg, for raw trace)";
	return flow;
}

static void give(struct etm3x *etm, const struct flow_op *op)
{
	follow_op(etm->follower, op);
}

static void take(struct etm3x *etm, const struct tw_packet *packet)
{
	struct flow_op op = etm3x_atoms_op(OP_ATOMS, packet);

	if (packet->kind == TW_PACKET_WAYPOINT_UPDATE) {
		op.kind = OP_WAYPOINT_UPDATE;
		op.value = packet->address;
	} else if (packet->kind == TW_PACKET_ADDRESS) {
		/* An exception strikes between waypoints. */
		op.value = op.count = !packet->value;
	} else if (packet->kind != TW_PACKET_ATOM) {
		return;
	}
	if (op.count || op.kind == OP_WAYPOINT_UPDATE)
		give(etm, &op);
	etm3x_give_cycles(etm, packet);
}

static void start(struct front_end *front_end, struct follower *follower)
{
	static const struct etm3x_rules rules = { .parse = ptm_parse, .take = take, .give = give };

	etm3x_start((struct etm3x *)front_end, follower, &rules);
}

const struct protocol ptm_protocol = {
	.size = sizeof(struct etm3x),
	.kind = TRACE_FLOW,
	.exception_types = &etm3x_exception_types,
	.configure = etm3x_configure,
	.flow_config = flow_config,
	.start = start,
	.next_packet = etm3x_next_packet,
	.decode = etm3x_decode,
	.finish = etm3x_finish,
	.save = etm3x_save,
	.restore = etm3x_restore,
};
