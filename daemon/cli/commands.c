#include "cli/commands.h"

#include "features/list.h"

GPtrArray *commands_list(void)
{
    GPtrArray *commands = g_ptr_array_new();
    g_ptr_array_add(commands, (void *)&devices_command);
    g_ptr_array_add(commands, (void *)&psd_command);
    g_ptr_array_add(commands, (void *)&power_command);
    for (const struct feature *const *feature = feature_list; *feature; feature++)
        if ((*feature)->command)
            g_ptr_array_add(commands, (void *)(*feature)->command);
    g_ptr_array_add(commands, (void *)&fft_command);
    g_ptr_array_add(commands, (void *)&bench_command);
    return commands;
}
