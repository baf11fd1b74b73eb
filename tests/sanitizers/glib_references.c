/* GLib counts references in code that ThreadSanitizer does not see, so the last release would pass
 * for a race with earlier users. The linker puts these in front of its two functions. */
#include <glib.h>
#include <sanitizer/tsan_interface.h>

void real_release_full(void *box,
                       GDestroyNotify clear) __asm__("__real_g_atomic_rc_box_release_full");
void release_full(void *box, GDestroyNotify clear) __asm__("__wrap_g_atomic_rc_box_release_full");
void release(void *box) __asm__("__wrap_g_atomic_rc_box_release");

static _Thread_local GDestroyNotify next_clear;

static void acquire_and_clear(void *box)
{
    __tsan_acquire(box);
    if (next_clear)
        next_clear(box);
}

void release_full(void *box, GDestroyNotify clear)
{
    __tsan_release(box);
    next_clear = clear;
    real_release_full(box, acquire_and_clear);
}

void release(void *box)
{
    release_full(box, NULL);
}
