#include "decoder/etm4/address_forms.h"

#define FORM(header) ((header) % FORM_COUNT)

static void describe_form(struct address_forms *forms, size_t form, uint64_t middle, uint64_t high,
			  bool thumb)
{
	forms->payload[form] = ADDRESS_LOW | middle | high;
	forms->doubled[form] = ADDRESS_LOW | middle;
	forms->doubled_twice[form] = thumb ? 0 : ADDRESS_LOW;
	forms->sent[form] = ADDRESS_LOW << (thumb ? 1 : 2) | middle << 1 | high;
	forms->thumb[form] = thumb;
	forms->kept[form] = ~(UINT64_MAX >> __builtin_clzll(forms->sent[form]));
	forms->entry[form] = -1;
}

void address_forms_init(struct address_forms *forms)
{
	const size_t short_form = FORM(ETM_ADDRESS_SHORT);

	for (size_t entry = 0; entry < ETM_ADDRESS_HISTORY; entry++) {
		forms->kept[FORM(ETM_ADDRESS_MATCH) + entry] = UINT64_MAX;
		forms->entry[FORM(ETM_ADDRESS_MATCH) + entry] = -1 - (int64_t)entry;
	}
	describe_form(forms, short_form, 0, 0, false);
	describe_form(forms, short_form + 1, 0, 0, true);
	describe_form(forms, short_form + FORM_LONGER, ADDRESS_SHORT_HIGH, 0, false);
	describe_form(forms, short_form + FORM_LONGER + 1, 0, ADDRESS_SHORT_HIGH, true);
	describe_form(forms, FORM(ETM_ADDRESS_32), ADDRESS_IS0_MIDDLE,
		      ADDRESS_IS0_HIGH & UINT32_MAX, false);
	describe_form(forms, FORM(ETM_ADDRESS_32) + 1, 0, ADDRESS_IS1_HIGH & UINT32_MAX, true);
	describe_form(forms, FORM(ETM_ADDRESS_64), ADDRESS_IS0_MIDDLE, ADDRESS_IS0_HIGH, false);
	describe_form(forms, FORM(ETM_ADDRESS_64) + 1, 0, ADDRESS_IS1_HIGH, true);
}
