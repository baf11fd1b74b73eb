#include "settings/settings.h"

struct analysis settings_analysis(const struct receiver_settings *receiver, bool is_radio)
{
    enum switch_setting remove_dc = receiver->remove_dc;
    return (struct analysis){
        .fft_size = receiver->fft_size,
        .window = receiver->window,
        .overlap = receiver->overlap,
        .swap_iq = receiver->swap_iq,
        .remove_dc = remove_dc == SWITCH_AUTO ? is_radio : remove_dc == SWITCH_ON,
    };
}
