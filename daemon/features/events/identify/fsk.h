/* Frequency-shift keying of two or four tones. Pure. */
#pragma once

#include "features/events/identify/baseband.h"

enum fsk_verdict {
    FSK_NO,
    FSK_PERHAPS, /* it has a symbol clock, but no clear tones */
    FSK_YES,
};

/* The baseband holds one unbroken transmission. Fills the findings only for FSK_YES. */
enum fsk_verdict fsk_identify(const struct baseband *baseband, const struct occupied_band *band,
                              struct findings *findings);
