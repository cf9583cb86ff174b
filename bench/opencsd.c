/*
 * bench-opencsd packets|elements CAPTURE CODE
 * bench-opencsd counts CAPTURE CODE OUTPUT
 * bench-opencsd edges CAPTURE CODE BYTES
 *
 * The same jobs done by OpenCSD, with as little as possible around it: code is handed over as
 * memory, a decoder lasts as long as the mappings do, and a range costs one look-up. Branch targets
 * are not counted, though tracewalk counts them. tracewalk's library only reads the file.
 *
 * A run is taken to be one process's, because OpenCSD knows nothing of processes.
 */
#include "bench/images.h"
#include "bench/sample.h"
#include "bench/short_traces.h"
#include "decoder/etm3x/config.h"

#include <err.h>
#include <inttypes.h>
#include <opencsd/c_api/opencsd_c_api.h>

enum {
	CHUNK_SIZE = 1 << 20
};

enum job {
	JOB_PACKETS,
	JOB_ELEMENTS,
	JOB_COUNTS,
	JOB_EDGES,
};

struct peer {
	const struct tw_capture *capture;
	enum job job;
	FILE *output;
	struct bench_sample sample;
	dcd_tree_handle_t tree;
	const struct run *first_run; /* that the tree was made for */
	image_array images;
	struct table counts; /* by start, and size * 2 + not taken */
	uint8_t edge_map[EDGE_MAP_SIZE];
	uint16_t last_block;
	uint8_t chunk[CHUNK_SIZE];
};

static void must_succeed(ocsd_err_t error)
{
	char message[256];

	if (error == OCSD_OK)
		return;
	ocsd_err_str(error, message, sizeof(message));
	errx(EXIT_FAILURE, "%s", message);
}

static ocsd_datapath_resp_t on_packet(const void *context, const ocsd_datapath_op_t op,
				      const ocsd_trc_index_t index, const void *data)
{
	const ocsd_etmv4_i_pkt *packet = data;
	struct peer *peer = (struct peer *)context;

	(void)index;
	if (op == OCSD_OP_DATA && packet->type >= ETM4_PKT_I_ATOM_F6 &&
	    packet->type <= ETM4_PKT_I_ATOM_F3)
		peer->sample.found.items += packet->atom.num;
	return OCSD_RESP_CONT;
}

static ocsd_datapath_resp_t on_stm_packet(const void *context, const ocsd_datapath_op_t op,
					  const ocsd_trc_index_t index, const void *data)
{
	static const uint64_t masks[] = { [STM_PKT_D4] = 0xf,
					  [STM_PKT_D8] = UINT8_MAX,
					  [STM_PKT_D16] = UINT16_MAX,
					  [STM_PKT_D32] = UINT32_MAX,
					  [STM_PKT_D64] = UINT64_MAX };
	const ocsd_stm_pkt *packet = data;
	struct peer *peer = (struct peer *)context;

	(void)index;
	if (op == OCSD_OP_DATA && packet->type >= STM_PKT_FLAG && packet->type <= STM_PKT_D64)
		found_write(&peer->sample.found, packet->master, packet->channel,
			    packet->payload.D64 & masks[packet->type]);
	return OCSD_RESP_CONT;
}

static void count_range(struct peer *peer, const ocsd_generic_trace_elem *range)
{
	bool not_taken = !range->last_instr_exec && (range->last_i_type == OCSD_INSTR_BR ||
						     range->last_i_type == OCSD_INSTR_BR_INDIRECT);
	uint64_t how = (range->en_addr - range->st_addr) * 2 + not_taken;
	uint64_t *count = table_find(&peer->counts, range->st_addr, how);

	if (UNLIKELY(!count) && !(count = table_put(&peer->counts, range->st_addr, how)))
		errx(EXIT_FAILURE, "out of memory");
	++*count;
}

/* As AFL's QEMU mode does. */
static void count_edge(struct peer *peer, uint64_t address)
{
	const uint16_t block = (uint16_t)(address >> 4 ^ address << 8);

	peer->edge_map[block ^ peer->last_block]++;
	peer->last_block = block >> 1;
}

static ocsd_datapath_resp_t on_element(const void *context, const ocsd_trc_index_t index,
				       const uint8_t trace_id,
				       const ocsd_generic_trace_elem *element)
{
	struct peer *peer = (struct peer *)context;

	(void)index;
	(void)trace_id;
	if (element->elem_type != OCSD_GEN_TRC_ELEM_INSTR_RANGE)
		return OCSD_RESP_CONT;
	if (peer->job == JOB_COUNTS)
		count_range(peer, element);
	else if (peer->job == JOB_EDGES)
		count_edge(peer, element->st_addr);
	else
		found_range(&peer->sample.found, element->st_addr, element->en_addr,
			    element->num_instr_range);
	return OCSD_RESP_CONT;
}

static void add_etm3x_decoder(struct peer *peer, const struct tw_unit *unit)
{
	const struct tw_registers *registers = &unit->registers;
	const ocsd_core_profile_t profile = unit->m_profile ? profile_CortexM : profile_CortexA;
	const ocsd_etmv3_cfg etm3 = { registers->etmidr, registers->etmcr, registers->etmccer,
				      unit->trace_id,	 ARCH_V7,	   profile };
	const ocsd_ptm_cfg ptm = { registers->etmidr, registers->etmcr, registers->etmccer,
				   unit->trace_id,    ARCH_V7,		profile };
	const bool is_ptm = unit->protocol == TW_PROTOCOL_PTM;
	unsigned char id;

	if (peer->job != JOB_COUNTS)
		errx(EXIT_FAILURE, "of ETMv3 and PTM only counts are compared: use --no-peers");
	must_succeed(ocsd_dt_create_decoder(
		peer->tree, is_ptm ? OCSD_BUILTIN_DCD_PTM : OCSD_BUILTIN_DCD_ETMV3,
		OCSD_CREATE_FLG_FULL_DECODER, is_ptm ? (const void *)&ptm : &etm3, &id));
}

static void add_decoder(struct peer *peer, const struct tw_unit *unit)
{
	const struct tw_registers *registers = &unit->registers;
	ocsd_core_profile_t profile = unit->m_profile ? profile_CortexM : profile_CortexA;
	const ocsd_etmv4_cfg etm4 = { .reg_idr0 = registers->trcidr0,
				      .reg_idr1 = registers->trcidr1,
				      .reg_idr2 = registers->trcidr2,
				      .reg_idr8 = registers->trcidr8,
				      .reg_configr = registers->trcconfigr,
				      .reg_traceidr = unit->trace_id,
				      .arch_ver = ARCH_AA64,
				      .core_prof = profile };
	const ocsd_ete_cfg ete = { .reg_idr0 = registers->trcidr0,
				   .reg_idr1 = registers->trcidr1,
				   .reg_idr2 = registers->trcidr2,
				   .reg_idr8 = registers->trcidr8,
				   .reg_devarch = registers->trcdevarch,
				   .reg_configr = registers->trcconfigr,
				   .reg_traceidr = unit->trace_id,
				   .arch_ver = ARCH_AA64,
				   .core_prof = profile };
	/* The C API hands out no ETE packets, but one parser serves both protocols. */
	bool is_ete = unit->protocol == TW_PROTOCOL_ETE && peer->job != JOB_PACKETS;
	unsigned char id;

	must_succeed(ocsd_dt_create_decoder(peer->tree,
					    is_ete ? OCSD_BUILTIN_DCD_ETE : OCSD_BUILTIN_DCD_ETMV4I,
					    peer->job == JOB_PACKETS ? OCSD_CREATE_FLG_PACKET_PROC
								     : OCSD_CREATE_FLG_FULL_DECODER,
					    is_ete ? (const void *)&ete : &etm4, &id));
	if (peer->job == JOB_PACKETS)
		must_succeed(ocsd_dt_attach_packet_callback(peer->tree, id, OCSD_C_API_CB_PKT_SINK,
							    (void *)on_packet, peer));
}

static void add_stm_parser(struct peer *peer, const struct tw_unit *unit)
{
	const ocsd_stm_cfg stm = { .reg_tcsr = (uint32_t)unit->trace_id << 16 };
	unsigned char id;

	must_succeed(ocsd_dt_create_decoder(peer->tree, OCSD_BUILTIN_DCD_STM,
					    OCSD_CREATE_FLG_PACKET_PROC, &stm, &id));
	must_succeed(ocsd_dt_attach_packet_callback(peer->tree, id, OCSD_C_API_CB_PKT_SINK,
						    (void *)on_stm_packet, peer));
}

static dcd_tree_handle_t new_tree(enum tw_framing framing)
{
	if (framing == TW_FRAMING_NONE)
		return ocsd_create_dcd_tree(OCSD_TRC_SRC_SINGLE, 0);
	if (framing != TW_FRAMING_MEMORY)
		errx(EXIT_FAILURE, "trace from a port is not compared: use --no-peers");
	return ocsd_create_dcd_tree(OCSD_TRC_SRC_FRAME_FORMATTED,
				    OCSD_DFRMTR_FRAME_MEM_ALIGN | OCSD_DFRMTR_RESET_ON_4X_FSYNC);
}

static void open_tree(struct peer *peer, const struct run *run)
{
	const struct tw_capture *capture = peer->capture;

	peer->first_run = run;
	peer->tree = new_tree(run->info.framing);
	must_have(peer->tree);
	ARRAY_FOR(unit, &capture->units)
		if (unit_feeds(capture, unit, run) && is_etm3x(unit->info.protocol))
			add_etm3x_decoder(peer, &unit->info);
		else if (unit_feeds(capture, unit, run))
			add_decoder(peer, &unit->info);
		else if (unit->info.protocol == TW_PROTOCOL_STM && capture->units.count == 1)
			add_stm_parser(peer, &unit->info);
	if (peer->job == JOB_PACKETS)
		return;
	must_succeed(ocsd_dt_set_gen_elem_outfn(peer->tree, on_element, peer));
	peer->images = images_of(capture, run_view(capture, run));
	ARRAY_FOR(image, &peer->images)
		must_succeed(ocsd_dt_add_buffer_mem_acc(
			peer->tree, image->start, OCSD_MEM_SPACE_ANY, image->bytes,
			(uint32_t)(image->last - image->start + 1)));
}

/* A line is: start, end, count, not taken, binary. Lines may repeat a range. */
static void write_count(const struct peer *peer, const struct table_entry *entry)
{
	ARRAY_FOR(image, &peer->images) {
		uint64_t start = image->address + (entry->key[0] - image->start);

		if (entry->key[0] >= image->start && entry->key[0] <= image->last)
			fprintf(peer->output,
				"0x%" PRIx64 " 0x%" PRIx64 " %" PRIu64 " %" PRIu64 " %s\n", start,
				start + entry->key[1] / 2, entry->value,
				entry->key[1] % 2 * entry->value, tw_binary_path(image->binary));
	}
}

static void close_tree(struct peer *peer)
{
	if (!peer->tree)
		return;
	TABLE_FOR(entry, &peer->counts)
		write_count(peer, entry);
	table_free(&peer->counts);
	ARRAY_FREE(&peer->images);
	ocsd_destroy_dcd_tree(peer->tree);
}

static bool tree_serves(const struct peer *peer, const struct run *run)
{
	const struct run *first = peer->first_run;

	if (!first || first->info.framing != run->info.framing || first->sink != run->sink ||
	    first->unit != run->unit)
		return false;

	struct view had = run_view(peer->capture, first), has = run_view(peer->capture, run);

	return views_equal(&had, &has);
}

static void process(const struct peer *peer, ocsd_datapath_op_t op, uint64_t at, uint32_t size)
{
	uint32_t used = 0;
	ocsd_datapath_resp_t response = ocsd_dt_process_data(peer->tree, op, (ocsd_trc_index_t)at,
							     size, peer->chunk, &used);

	if (OCSD_DATA_RESP_IS_FATAL(response))
		errx(EXIT_FAILURE, "OpenCSD gave up at byte %" PRIu64 " of a run: use --no-peers",
		     at + used);
}

static void decode_run(struct peer *peer, const struct run *run)
{
	const struct tw_run *info = &run->info;

	if (!tree_serves(peer, run)) {
		close_tree(peer);
		open_tree(peer, run);
	}
	process(peer, OCSD_OP_RESET, 0, 0);
	for (uint64_t at = 0; at < info->size; at += CHUNK_SIZE) {
		uint32_t size = (uint32_t)MIN(info->size - at, CHUNK_SIZE);

		must(tw_capture_read(peer->capture, info, info->offset + at, peer->chunk, size));
		process(peer, OCSD_OP_DATA, at, size);
	}
	process(peer, OCSD_OP_EOT, 0, 0);
}

/* The first pass is not timed, and finds the ranges. */
static void decode_short_traces(struct peer *peer, size_t size)
{
	struct short_traces traces = short_traces_of(peer->capture, size);
	struct run run = peer->capture->runs.items[0];
	const size_t count = SHORT_TRACE_BYTES / size;

	run.info.framing = TW_FRAMING_NONE;
	open_tree(peer, &run);
	for (size_t i = 0; i < 2 * count; i++) {
		peer->job = i < count ? JOB_ELEMENTS : JOB_EDGES;
		if (i == count)
			sample_start(&peer->sample);
		memcpy(peer->chunk, short_trace(&traces, i), size);
		process(peer, OCSD_OP_RESET, 0, 0);
		process(peer, OCSD_OP_DATA, 0, (uint32_t)size);
		process(peer, OCSD_OP_EOT, 0, 0);
	}
	ARRAY_FREE(&traces.bytes);
}

static enum job job_of(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "packets"))
		return JOB_PACKETS;
	if (argc == 4 && !strcmp(argv[1], "elements"))
		return JOB_ELEMENTS;
	if (argc == 5 && !strcmp(argv[1], "counts"))
		return JOB_COUNTS;
	if (argc == 5 && !strcmp(argv[1], "edges"))
		return JOB_EDGES;
	errx(2, "usage: bench-opencsd packets|elements|counts|edges CAPTURE CODE [OUTPUT|BYTES]");
}

int main(int argc, char **argv)
{
	static struct peer peer;
	struct tw_capture *capture;

	if (argc == 2 && !strcmp(argv[1], "--version"))
		return puts(ocsd_get_version_str()) < 0;
	peer.job = job_of(argc, argv);
	if (peer.job == JOB_COUNTS && !(peer.output = fopen(argv[4], "w")))
		err(EXIT_FAILURE, "%s", argv[4]);

	sample_start(&peer.sample);
	peer.capture = capture = must_open(argv[2], argv[3]);
	if (peer.job == JOB_EDGES)
		decode_short_traces(&peer, MIN(MAX(strtoul(argv[4], NULL, 0), 1), CHUNK_SIZE));
	else
		ARRAY_FOR(run, &capture->runs)
			decode_run(&peer, run);
	close_tree(&peer);
	sample_stop(&peer.sample);

	if (peer.output && fclose(peer.output))
		err(EXIT_FAILURE, "%s", argv[4]);
	sample_print(&peer.sample, capture);
	tw_capture_free(capture);
	return EXIT_SUCCESS;
}
