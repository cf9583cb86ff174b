/*
 * Three settings change how bytes split into packets: the protocol, the commit mode and the size of
 * a VMID. Those are candidates, tried from the likeliest until one fits without a fault. Each is
 * read with all else allowed, and what it then turns out to use gives the other settings.
 */
#include "formats/read/raw/infer.h"

#include "decoder/etm4/config.h"
#include "formats/read/raw/etm4_signs.h"

#define TRCIDR1_TRCARCHMAJ     GENMASK(11, 8)
#define TRACE_INFO_COND	       GENMASK(3, 1)
#define TRACE_INFO_P0_ACCESSES GENMASK(5, 4) /* loads, and stores */
#define ETE_1_3_TRCDEVARCH     0x47735a13

enum {
	QSUPP_ALL = 3,
	WIDEST_CCSIZE = 8, /* a narrower counter's values read the same */
};

struct syntax {
	enum tw_protocol protocol;
	bool commit_mode_1;
	uint8_t vmid_size;
};

/* The rest of what decoding depends on. */
struct features {
	uint32_t depth;
	uint32_t info; /* the kinds of trace that are not decoded, as in a Trace Info */
	bool m_profile;
	bool cycle_counts;
	bool timestamps;
	bool q;
	bool return_stack;
	bool waits;
	bool instrumentation;
	bool start_is_not_p0;
	bool may_go_deeper;
};

struct candidate {
	struct syntax syntax;
	struct features features;
	struct path_signs path;
	struct fit fit;	  /* of the packets */
	uint32_t faults;  /* periods with a bad packet, or with commits that do not add up */
	bool is_only_ete; /* it has packets that ETMv4 lacks */
	uint64_t exception_returns;
	bool looks_like_mode_0;
	bool has_cycle_count;
	bool has_vmid;
};

struct inference {
	const struct trial *trial;
	struct known_settings known;
	struct tw_unit given;
	struct candidate best;
};

static bool is_open(const struct inference *inference, enum tw_setting setting)
{
	return !(inference->known.given & setting);
}

static uint32_t trcconfigr_of(const struct features *features)
{
	return (uint32_t)(TRCCONFIGR_RES1 | features->cycle_counts * TRCCONFIGR_CCI |
			  features->timestamps * TRCCONFIGR_TS |
			  features->return_stack * TRCCONFIGR_RS | features->q * TRCCONFIGR_QE |
			  FIELD_PREP(TRCCONFIGR_INSTP0,
				     FIELD_GET(TRACE_INFO_P0_ACCESSES, features->info)) |
			  FIELD_PREP(TRCCONFIGR_COND, FIELD_GET(TRACE_INFO_COND, features->info)));
}

static uint32_t trcidr0_of(struct syntax syntax, const struct features *features)
{
	return (uint32_t)(features->cycle_counts *
				  (TRCIDR0_TRCCCI | syntax.commit_mode_1 * TRCIDR0_COMMOPT) |
			  features->return_stack * TRCIDR0_RETSTACK |
			  !!(features->info & TRACE_INFO_COND) * TRCIDR0_TRCCOND |
			  features->start_is_not_p0 * TRCIDR0_COMMTRANS |
			  FIELD_PREP(TRCIDR0_QSUPP, features->q * QSUPP_ALL));
}

/* A context ID has one size only. The M profile has no IDs. */
static uint32_t trcidr2_of(struct syntax syntax, const struct features *features)
{
	return (uint32_t)(!features->m_profile * (FIELD_PREP(TRCIDR2_CIDSIZE, sizeof(uint32_t)) |
						  FIELD_PREP(TRCIDR2_VMIDSIZE, syntax.vmid_size)) |
			  FIELD_PREP(TRCIDR2_CCSIZE, features->cycle_counts * WIDEST_CCSIZE) |
			  features->waits * TRCIDR2_WFXMODE);
}

static struct tw_unit unit_of(const struct inference *inference, struct syntax syntax,
			      const struct features *features)
{
	struct tw_unit unit = inference->given;
	struct tw_registers *registers = &unit.registers;

	unit.protocol = syntax.protocol;
	unit.m_profile = features->m_profile;
	if (is_open(inference, TW_SETTING_TRCCONFIGR))
		registers->trcconfigr = trcconfigr_of(features);
	if (is_open(inference, TW_SETTING_TRCIDR0))
		registers->trcidr0 = trcidr0_of(syntax, features);
	if (is_open(inference, TW_SETTING_TRCIDR2))
		registers->trcidr2 = trcidr2_of(syntax, features);
	if (is_open(inference, TW_SETTING_TRCIDR8))
		registers->trcidr8 = features->depth;
	if (is_open(inference, TW_SETTING_TRCDEVARCH) && syntax.protocol == TW_PROTOCOL_ETE &&
	    features->instrumentation)
		registers->trcdevarch = ETE_1_3_TRCDEVARCH;
	return unit;
}

/* A unit, real or not, that has every packet of a syntax. */
static struct tw_unit lenient_unit(const struct inference *inference, struct syntax syntax)
{
	struct features all = { .depth = MAX_INFERRED_DEPTH,
				.cycle_counts = true,
				.q = true,
				.instrumentation = true };
	struct tw_unit unit = unit_of(inference, syntax, &all);

	unit.m_profile = syntax.protocol == TW_PROTOCOL_ETM4;
	return unit;
}

/* T32 alone, with no sign of another profile, is a Cortex-M's. If not, it decodes the same. */
static bool is_m_profile(const struct inference *inference, struct syntax syntax,
			 const struct etm4_signs *signs)
{
	const uint64_t *counts = signs->counts;

	if (syntax.protocol == TW_PROTOCOL_ETE ||
	    (etm4_shows(signs, SIGN_AARCH64) && counts[SIGN_OTHER_PROFILE] > counts[SIGN_THUMB]))
		return false;
	if (inference->known.has_m_profile_code != inference->known.has_other_code)
		return inference->known.has_m_profile_code;
	if (etm4_shows(signs, SIGN_OTHER_PROFILE))
		return counts[SIGN_M_PROFILE] >= counts[SIGN_OTHER_PROFILE];
	return counts[SIGN_THUMB] > counts[SIGN_OTHER_PROFILE];
}

/* Returns the periods in which commits and cancels do not add up. */
static uint32_t settle_depth(const struct inference *inference, const struct etm4_signs *signs,
			     const struct tw_unit *lenient, struct features *features)
{
	uint64_t cancels = (signs->counts[SIGN_CANCEL] + FORGED_TOGETHER - 1) / FORGED_TOGETHER;
	bool is_free = is_open(inference, TW_SETTING_TRCIDR8) &&
		       fit_is_evidence(&signs->fit, signs->counts[SIGN_COMMIT] + cancels);
	unsigned ways =
		is_open(inference, TW_SETTING_TRCIDR0) && signs->counts[SIGN_TRANSACTION] ? 2 : 1;
	uint32_t fewest = UINT32_MAX;

	for (unsigned other = 0; other < ways; other++) {
		struct depth_model model = {
			.most = inference->given.registers.trcidr8,
			.exception_return_is_p0 = features->m_profile,
			.transaction_start_is_p0 =
				!other && etm_config_of(lenient).transaction_start_is_p0,
		};
		uint32_t faults = is_free ? depth_find(&signs->events,
						       inference->trial->sample->is_whole, &model)
					  : depth_faults(&signs->events, model);

		if (faults < fewest) {
			fewest = faults;
			features->depth = model.most;
			features->start_is_not_p0 = other;
			features->may_go_deeper =
				is_free && model.most && !depth_is_certain(&signs->events, model);
		}
	}
	return fewest;
}

/* Misread in mode 0, a count is taken for a commit, and what follows it for a long count. */
static bool has_sound_cycle_counts(const struct etm4_signs *signs, const struct features *features)
{
	const uint64_t *counts = signs->counts;

	return counts[SIGN_CYCLES_F1] && counts[SIGN_CYCLES_F1] == counts[SIGN_CYCLES_F1_OF_TWO] &&
	       (features->depth || !counts[SIGN_CYCLES_F1_COMMIT]);
}

static void take_signs(const struct inference *inference, const struct etm4_signs *signs,
		       const struct tw_unit *lenient, struct candidate *candidate)
{
	struct features *features = &candidate->features;
	bool is_ete = candidate->syntax.protocol == TW_PROTOCOL_ETE;

	*features = (struct features){
		.info = is_ete ? 0 : signs->info & (TRACE_INFO_COND | TRACE_INFO_P0_ACCESSES),
		.m_profile = is_m_profile(inference, candidate->syntax, signs),
		.cycle_counts = signs->info & TRACE_INFO_CC_ENABLED ||
				etm4_shows(signs, SIGN_COUNTING_CYCLES) ||
				signs->counts[SIGN_CYCLE_COUNT] >
					signs->fit.periods / 2 + signs->fit.spoiled,
		.timestamps = etm4_shows(signs, SIGN_TIMESTAMP),
		.q = etm4_shows(signs, SIGN_Q),
		.instrumentation = etm4_shows(signs, SIGN_INSTRUMENTATION),
	};
	candidate->fit = signs->fit;
	candidate->faults = signs->fit.spoiled + settle_depth(inference, signs, lenient, features);
	candidate->is_only_ete = etm4_shows(signs, SIGN_ONLY_ETE);
	candidate->exception_returns = signs->counts[SIGN_EXCEPTION_RETURN];
	candidate->looks_like_mode_0 =
		!candidate->syntax.commit_mode_1 && has_sound_cycle_counts(signs, features);
	candidate->has_cycle_count = signs->has_cycle_count;
	candidate->has_vmid = signs->has_vmid;
}

static enum tw_status read_packets(const struct inference *inference, struct candidate *candidate)
{
	struct tw_unit lenient = lenient_unit(inference, candidate->syntax);
	struct etm4_signs signs = { 0 };
	enum tw_status status = etm4_signs_read(&signs, inference->trial, &lenient);

	if (status == TW_OK)
		take_signs(inference, &signs, &lenient, candidate);
	ARRAY_FREE(&signs.events);
	return status;
}

/* With a return stack, trace that was made without one decodes the same. */
static enum tw_status try_path(const struct inference *inference, const struct candidate *candidate,
			       const struct trial *trial, bool waits, struct path_signs *path)
{
	struct features features = candidate->features;
	struct tw_unit unit;

	features.info = 0;
	features.return_stack = true;
	features.waits = waits;
	unit = unit_of(inference, candidate->syntax, &features);
	return trial_path(trial, &unit, path);
}

/*
 * The atom of a wait can pass for one more turn of the loop around it, but the turns of a loop
 * seldom pass for waits each time that it is entered. So where both ways fit, waits are traced.
 */
static bool are_waits_traced(const struct path_signs *with, const struct path_signs *without)
{
	if (with->fit.doubtful == without->fit.doubtful)
		return with->telling_waits > 1;
	return with->waits && with->fit.doubtful < without->fit.doubtful;
}

static enum tw_status follow_code(const struct inference *inference, struct candidate *candidate)
{
	struct path_signs *path = &candidate->path;
	struct features *features = &candidate->features;
	const struct trial *trial = inference->trial;
	struct trial brief = *trial;
	struct path_signs without_waits;

	/* Following code is the slow part, and a little of it is enough if that raises no doubt. */
	brief.is_brief = !trial->sample->is_whole && !candidate->faults;
	TRY(try_path(inference, candidate, &brief, true, path));
	if (brief.is_brief && (path->waits || path->fit.spoiled))
		TRY(try_path(inference, candidate, trial, true, path));
	if ((path->waits || path->fit.spoiled) && is_open(inference, TW_SETTING_TRCIDR2)) {
		TRY(try_path(inference, candidate, trial, false, &without_waits));
		features->waits = are_waits_traced(path, &without_waits);
		if (!features->waits)
			*path = without_waits;
	}
	features->return_stack = path_shows_return_stack(trial->sample, path);
	return TW_OK;
}

static bool is_perfect(const struct candidate *candidate)
{
	return !candidate->faults && !candidate->path.fit.spoiled;
}

/*
 * The likelier syntax stays unless the gain is plain. Where the code is not quite what ran, one
 * that swallows a few bytes can do a little better by luck.
 */
static bool is_better(const struct candidate *other, const struct candidate *best)
{
	if (is_perfect(other) && other->looks_like_mode_0)
		return true;
	if (other->faults < best->faults || other->fit.doubtful < best->fit.doubtful / 2)
		return other->path.fit.spoiled <= (uint64_t)best->path.fit.spoiled + best->faults;
	return 2 * other->path.fit.spoiled < best->path.fit.spoiled;
}

static enum tw_status try_syntax(struct inference *inference, struct syntax syntax,
				 struct candidate *candidate)
{
	*candidate = (struct candidate){ .syntax = syntax };
	TRY(read_packets(inference, candidate));
	/* ETE takes for packets much of what damage makes of ETMv4. */
	if (candidate->faults > inference->best.faults ||
	    (syntax.protocol != inference->given.protocol && !candidate->is_only_ete))
		return TW_OK;
	if (is_perfect(&inference->best) && !candidate->looks_like_mode_0)
		return TW_OK;
	TRY(follow_code(inference, candidate));
	if (is_better(candidate, &inference->best))
		inference->best = *candidate;
	return TW_OK;
}

/* Only what the sample has packets for is varied. */
static enum tw_status try_protocol(struct inference *inference, enum tw_protocol protocol)
{
	bool has_wide_vmid = protocol == TW_PROTOCOL_ETE ||
			     FIELD_GET(TRCIDR1_TRCARCHMIN, inference->given.registers.trcidr1);
	const uint8_t vmid_sizes[] = { has_wide_vmid ? 4 : 1, has_wide_vmid ? 1 : 4, 2 };
	size_t sizes = 1, modes = 1;
	struct candidate latest;

	for (size_t size = 0; size < sizes && !is_perfect(&inference->best); size++) {
		for (size_t mode = 0; mode < modes; mode++) {
			TRY(try_syntax(inference,
				       (struct syntax){ protocol, !mode, vmid_sizes[size] },
				       &latest));
			if (latest.has_cycle_count && is_open(inference, TW_SETTING_TRCIDR0))
				modes = 2;
			if (latest.has_vmid && is_open(inference, TW_SETTING_TRCIDR2))
				sizes = ARRAY_SIZE(vmid_sizes);
		}
	}
	return TW_OK;
}

static bool may_be_ete(const struct inference *inference)
{
	const struct tw_registers *registers = &inference->given.registers;

	return is_open(inference, TW_SETTING_PROTOCOL) &&
	       is_open(inference, TW_SETTING_TRCDEVARCH) &&
	       FIELD_GET(TRCIDR1_TRCARCHMAJ, registers->trcidr1) != 4;
}

/* ETMv4 has a packet for each return from an exception. Without them, it is ETE. */
static bool lacks_exception_returns(const struct candidate *best)
{
	return !best->exception_returns && !best->fit.spoiled && !best->features.m_profile &&
	       fit_is_evidence(&best->path.fit, best->path.exception_returns);
}

enum tw_status infer_etm4(const struct trial *trial, struct known_settings known,
			  struct tw_unit *unit, bool *wants_more)
{
	struct inference inference = { trial, known, *unit, { .faults = UINT32_MAX } };
	struct candidate *best = &inference.best;

	inference.given.protocol = etm_protocol_of(unit);
	TRY(try_protocol(&inference, inference.given.protocol));
	if (inference.given.protocol == TW_PROTOCOL_ETM4 && may_be_ete(&inference)) {
		if (best->fit.spoiled)
			TRY(try_protocol(&inference, TW_PROTOCOL_ETE));
		else if (lacks_exception_returns(best))
			best->syntax =
				(struct syntax){ TW_PROTOCOL_ETE, best->syntax.commit_mode_1,
						 best->has_vmid ? best->syntax.vmid_size : 4 };
	}
	/* Some units claim more than they trace, so it takes trace that does not decode as well. */
	if (best->fit.doubtful + best->path.fit.doubtful <= trial->sample->bytes.count / 2)
		best->features.info = 0;
	*wants_more = best->features.may_go_deeper && !trial->sample->is_whole;
	*unit = unit_of(&inference, best->syntax, &best->features);
	unit->inferred =
		~known.given & (TW_SETTING_TRCCONFIGR | TW_SETTING_TRCIDR0 | TW_SETTING_TRCIDR2 |
				TW_SETTING_TRCIDR8 | TW_SETTING_PROFILE);
	if (may_be_ete(&inference))
		unit->inferred |= TW_SETTING_PROTOCOL;
	if (unit->registers.trcdevarch != inference.given.registers.trcdevarch)
		unit->inferred |= TW_SETTING_TRCDEVARCH;
	return TW_OK;
}
