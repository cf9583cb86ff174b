/*
 * Seeded random programs, paths through them, and the trace of those paths. The trace is emulated.
 *
 *	struct scenario_plan plan = scenario_plan(seed);	change what the test cares about
 *	struct scenario scenario;
 *
 *	scenario_make(&scenario, &plan);
 *	capture = scenario_capture(&scenario, IN_ONE_PIECE);
 *	...							scenario.cpus[n].path is the answer
 *	scenario_free(&scenario);
 */
#ifndef TESTS_SUPPORT_SCENARIO_H
#define TESTS_SUPPORT_SCENARIO_H

#include "record/encoder/path.h"
#include "tests/support/decoded.h"
#include "tests/support/feeding.h"
#include "tests/support/random_code.h"

#define SCENARIO_MAX_CPUS 4
/* Seeds with this bit give plans for ETMv3, PTM and the MTB, and the others for ETMv4 and ETE. */
#define AARCH32_SEEDS BIT(30)

/* Where a binary says that its code is. It runs somewhere else. */
#define LINK_ADDRESS 0x10000

struct scenario_plan {
	uint64_t seed;
	uint32_t steps; /* waypoints and exceptions on each CPU */
	unsigned cpus;
	enum tw_framing framing;
	enum tw_protocol protocol;
	enum tw_isa isa;
	bool m_profile;	 /* needs T32, and not ETE or PTM */
	bool interworks; /* the library is T32 if the rest is A32, and the other way round */
	bool return_stack;
	bool commit_mode_1;
	bool context_ids; /* there are then two processes, with different code at one address */
	bool no_popping_calls; /* no indirect call goes to the top of the return stack */
	uint32_t load_offset;  /* unless 0, the second has the first's binary, this much higher */
	uint32_t max_speculation;
	struct path_opts opts;
	/* One step in so many has each of these. 0 is never. */
	uint32_t exception_odds;
	uint32_t pause_odds;	  /* tracing stops, and goes on elsewhere */
	uint32_t wrong_path_odds; /* a cancel or a mispredict, if there is speculation */
	uint32_t sync_odds;	  /* a sync point between any two packets */
	uint32_t long_form_odds;  /* packets that are longer than they need be */
};

enum scenario_image {
	IMAGE_FIRST_PROCESS,
	IMAGE_SECOND_PROCESS,
	IMAGE_LIBRARY,
	IMAGE_KERNEL,
	IMAGE_COUNT,
};

struct scenario_cpu {
	struct tw_unit unit;
	struct bytes trace; /* without framing */
	/* Its ranges, targets and exceptions, with no pointers, offsets or binary addresses. */
	struct element_list path;
};

struct scenario {
	struct scenario_plan plan;
	struct random_code images[IMAGE_COUNT];
	struct scenario_cpu cpus[SCENARIO_MAX_CPUS];
};

/* Each CPU has a thread in each process, whose ID is this plus the CPU's number. */
static inline int32_t scenario_pid(enum scenario_image process)
{
	return 100 * (1 + (int32_t)process);
}

static inline enum tw_isa scenario_isa(const struct scenario_plan *plan, enum scenario_image image)
{
	if (plan->interworks && image == IMAGE_LIBRARY)
		return plan->isa == TW_ISA_T32 ? TW_ISA_A32 : TW_ISA_T32;
	return plan->isa;
}

/* A random choice of everything. */
struct scenario_plan scenario_plan(uint64_t seed);

void scenario_make(struct scenario *scenario, const struct scenario_plan *plan);
void scenario_free(struct scenario *scenario);

/* For scenario_make(): fills in a CPU's trace and path. */
void scenario_run_cpu(const struct scenario *scenario, struct scenario_cpu *cpu,
		      struct random *random);

/* The CPUs' trace as it is now, interleaved in the plan's frames. Free it with ARRAY_FREE. */
struct bytes scenario_frames(const struct scenario *scenario);

/* A capture with the code and the CPUs, and no trace. */
struct tw_capture *scenario_empty_capture(const struct scenario *scenario);

/* The same with the trace as it is now. Without frames, it is fed in pieces of this size. */
struct tw_capture *scenario_capture(const struct scenario *scenario, size_t piece);

/* Is it of a kind that a CPU's path holds? */
static inline bool is_part_of_path(const struct tw_element *element)
{
	return element->kind == TW_ELEMENT_RANGE || element->kind == TW_ELEMENT_TARGET ||
	       element->kind == TW_ELEMENT_EXCEPTION;
}

#endif
