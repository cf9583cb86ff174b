#include "analysis/spe/wrong_images.h"

#include "disasm/isa/isa.h"
#include "image/binary.h"

enum {
	MIN_CONTRADICTIONS = 8,
	BRANCH_WEIGHT = 4, /* nothing excuses a branch where the code has none */
	/* Code that has moved contradicts over a third. Prefetches may come as either class. */
	PC_COUNTS_PER_CONTRADICTION = 10,
};

struct evidence {
	uint64_t pc_counts;
	uint64_t contradictions;
};

static unsigned contradictions_in(const struct tw_binary *binary,
				  const struct spe_pc_count *pc_count)
{
	const struct segment *segment = binary_segment(binary, pc_count->address);

	if (!segment || segment->size - (pc_count->address - segment->address) < sizeof(uint32_t))
		return 0;

	uint32_t word = load_le32(segment->bytes + (pc_count->address - segment->address));

	if (pc_count->events & SPE_BRANCH_RECORD && !a64_may_be_waypoint(word))
		return BRANCH_WEIGHT;
	if (pc_count->events & SPE_MEMORY_RECORD)
		return a64_is_data_processing(word);
	return a64_is_load_or_store(word);
}

static enum tw_status drop(struct spe_samples *samples, const struct tw_binary **binary,
			   struct tw_losses *losses)
{
	TRY(losses_add(
		losses,
		&(struct tw_loss){ .reason = TW_LOSS_WRONG_IMAGE, .count = 1, .binary = *binary }));

	const struct tw_binary *empty = binary_name_only(tw_binary_path(*binary));

	if (!empty || !ARRAY_PUSH(&samples->wrong_binaries, *binary)) {
		binary_release(empty);
		return TW_ENOMEM;
	}
	ARRAY_FOR(comm_dso, &samples->comm_dsos)
		if (comm_dso->binary == *binary)
			comm_dso->binary = empty;
	*binary = empty;
	return TW_OK;
}

enum tw_status spe_drop_wrong_images(struct spe_samples *samples, struct tw_losses *losses)
{
	struct evidence *of_comm_dsos = calloc(samples->comm_dsos.count + 1, sizeof(*of_comm_dsos));
	enum tw_status status = TW_OK;

	if (!of_comm_dsos)
		return TW_ENOMEM;
	ARRAY_FOR(pc_count, &samples->pc_counts) {
		const struct tw_binary *binary =
			samples->comm_dsos.items[pc_count->comm_dso].binary;

		if (!binary || binary_has_recorded_id(binary))
			continue;
		of_comm_dsos[pc_count->comm_dso].pc_counts++;
		of_comm_dsos[pc_count->comm_dso].contradictions +=
			contradictions_in(binary, pc_count);
	}
	for (size_t i = 0; status == TW_OK && i < samples->comm_dsos.count; i++) {
		const struct evidence *evidence = &of_comm_dsos[i];
		const struct tw_binary *wrong = samples->comm_dsos.items[i].binary;

		if (evidence->contradictions < MIN_CONTRADICTIONS ||
		    evidence->contradictions < evidence->pc_counts / PC_COUNTS_PER_CONTRADICTION ||
		    !binary_load(wrong)->is_elf)
			continue;
		ARRAY_FOR(binary, &samples->binaries.list)
			if (*binary == wrong)
				status = drop(samples, binary, losses);
	}
	free(of_comm_dsos);
	return status;
}
