/* Work that gives way to the threads which must keep up with the radio. Any thread. */
#pragma once

/* Runs `work` at a low priority, and waits for it. The caller's own priority stays as it is. */
void humble_run(void (*work)(void *context), void *context);
