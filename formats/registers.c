#include "formats/registers.h"

#define ETM4  (BIT(TW_PROTOCOL_ETM4) | BIT(TW_PROTOCOL_ETE))
#define ETM3X (BIT(TW_PROTOCOL_ETM3) | BIT(TW_PROTOCOL_PTM))
#define MTB   BIT(TW_PROTOCOL_MTB)

#define MEMBER(member) #member, offsetof(struct tw_registers, member)

static const struct named_register registers[] = {
	{ "TRCCONFIGR", MEMBER(trcconfigr), ETM4, TW_SETTING_TRCCONFIGR, true },
	{ "TRCTRACEIDR", NULL, offsetof(struct tw_registers, trctraceidr), ETM4, 0, false },
	{ "TRCIDR0", MEMBER(trcidr0), ETM4, TW_SETTING_TRCIDR0, true },
	{ "TRCIDR1", MEMBER(trcidr1), ETM4, 0, false },
	{ "TRCIDR2", MEMBER(trcidr2), ETM4, TW_SETTING_TRCIDR2, true },
	{ "TRCIDR8", MEMBER(trcidr8), ETM4, TW_SETTING_TRCIDR8, false },
	{ "TRCDEVARCH", MEMBER(trcdevarch), ETM4, TW_SETTING_TRCDEVARCH, false },
	{ "ETMCR", MEMBER(etmcr), ETM3X, TW_SETTING_ETMCR, true },
	{ "ETMTRACEIDR", NULL, offsetof(struct tw_registers, etmtraceidr), ETM3X, 0, false },
	{ "ETMIDR", MEMBER(etmidr), ETM3X, TW_SETTING_ETMIDR, false },
	{ "ETMCCER", MEMBER(etmccer), ETM3X, TW_SETTING_ETMCCER, false },
	{ "MTB_POSITION", MEMBER(mtb_position), MTB, TW_SETTING_MTB_POSITION, false },
	{ "MTB_MASTER", MEMBER(mtb_master), MTB, TW_SETTING_MTB_MASTER, false },
};

const struct named_register *register_at(size_t index)
{
	return index < ARRAY_SIZE(registers) ? &registers[index] : NULL;
}
