#include "analysis/spe/wrong_images.h"

#include "base/reader.h"
#include "disasm/isa/isa.h"
#include "image/binary.h"

enum {
	MIN_CONTRADICTIONS = 8,
	/* Code that has moved contradicts over a third. Prefetches may come as either class. */
	SPOTS_PER_CONTRADICTION = 10,
};

struct evidence {
	uint64_t spots;
	uint64_t contradictions;
};

static bool contradicts(const struct tw_binary *binary, const struct spe_spot *spot)
{
	const struct segment *segment = binary_segment(binary, spot->address);

	if (!segment || segment->size - (spot->address - segment->address) < sizeof(uint32_t))
		return false;

	uint32_t word = load_le32(segment->bytes + (spot->address - segment->address));

	if (spot->events & SPE_MEMORY_RECORD)
		return a64_is_data_processing(word);
	return a64_is_load_or_store(word);
}

static enum tw_status drop(struct spe_samples *samples, const struct tw_binary **binary,
			   struct tw_losses *losses)
{
	TRY(losses_add(
		losses,
		&(struct tw_loss){ .reason = TW_LOSS_WRONG_IMAGE, .count = 1, .binary = *binary }));

	const struct tw_binary *empty =
		binary_from_memory(tw_binary_path(*binary), &(uint8_t){ 0 }, 1, 0);

	if (!empty || !ARRAY_PUSH(&samples->wrong_binaries, *binary)) {
		binary_release(empty);
		return TW_ENOMEM;
	}
	ARRAY_FOR(user, &samples->users)
		if (user->binary == *binary)
			user->binary = empty;
	*binary = empty;
	return TW_OK;
}

enum tw_status spe_drop_wrong_images(struct spe_samples *samples, struct tw_losses *losses)
{
	struct evidence *of_users = calloc(samples->users.count + 1, sizeof(*of_users));
	enum tw_status status = TW_OK;

	if (!of_users)
		return TW_ENOMEM;
	ARRAY_FOR(spot, &samples->spots) {
		const struct tw_binary *binary = samples->users.items[spot->user].binary;

		if (!binary || binary_has_recorded_id(binary))
			continue;
		of_users[spot->user].spots++;
		of_users[spot->user].contradictions += contradicts(binary, spot);
	}
	for (size_t i = 0; status == TW_OK && i < samples->users.count; i++) {
		const struct evidence *evidence = &of_users[i];
		const struct tw_binary *wrong = samples->users.items[i].binary;

		if (evidence->contradictions < MIN_CONTRADICTIONS ||
		    evidence->contradictions < evidence->spots / SPOTS_PER_CONTRADICTION ||
		    !binary_load(wrong)->is_elf)
			continue;
		ARRAY_FOR(binary, &samples->binaries)
			if (*binary == wrong)
				status = drop(samples, binary, losses);
	}
	free(of_users);
	return status;
}
