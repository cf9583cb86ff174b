#include "fuzz/seeds/seeds.h"
#include "fuzz/support/harness.h"

void make_spec_seeds(void)
{
	static const char *const specs[] = {
		"cs_etm//",
		"cs-etm:u",
		"cs_etm/timestamp,cc_threshold=0x100,@tmc_etr0/uk",
		" arm_spe / event_filter = 12 , period=4096 / k",
		("arm_spe_0/custom=33,config2=1/" PART_MARK "config1:1,6-10"),
		"cs_etm//u,arm_spe//",
	};

	FOR_ROWS(spec, specs) {
		struct bytes seed = { 0 };

		put_string(&seed, *spec);
		save_seed("event_spec", &seed);
	}
}
