/* libFuzzer's entry. FUZZ_TARGET names the target, so that one link serves them all. */
#include <stdint.h>
#include <string.h>
#include <unistd.h>

#include "fuzz.h"

static fuzz_target *find_target(const char *name)
{
    static const struct {
        const char *name;
        fuzz_target *run;
    } targets[] = {
        {"addresses", fuzz_addresses},
        {"config", fuzz_config},
        {"emitters", fuzz_emitters},
        {"file_name", fuzz_file_name},
        {"flags", fuzz_flags},
        {"hosts", fuzz_hosts},
        {"json", fuzz_json},
        {"patch", fuzz_patch},
        {"quantity", fuzz_quantity},
        {"query", fuzz_query},
        {"rtl_tcp", fuzz_rtl_tcp},
        {"saved", fuzz_saved},
        {"sidecar", fuzz_sidecar},
        {"sigmf", fuzz_sigmf},
        {"view", fuzz_view},
        {"wav", fuzz_wav},
        {"powerlog", fuzz_powerlog},
        {"share", fuzz_share},
        {"site", fuzz_site},
        {"site_frame", fuzz_site_frame},
        {"records", fuzz_records},
        {"rows", fuzz_rows},
        {"tuning", fuzz_tuning},
        {"rules", fuzz_rules},
        {"parameters", fuzz_parameters},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(name, targets[i].name) == 0)
            return targets[i].run;
    g_error("FUZZ_TARGET must name a folder of tests/fuzz/seeds");
}

bool succeeded(bool ok, const struct error *err)
{
    if (!ok) {
        g_assert_true(err->code != ERROR_NONE && err->text[0] != '\0');
        g_assert_true(g_utf8_validate(err->text, -1, NULL) && !strpbrk(err->text, "\r\n"));
    }
    return ok;
}

void write_file(const char *path, const char *bytes, size_t size)
{
    /* A new file each time: some file systems flush one that is overwritten. */
    unlink(path);
    g_assert_true(
        g_file_set_contents_full(path, bytes, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static fuzz_target *run;
    if (!run) {
        run = find_target(g_getenv("FUZZ_TARGET"));
        /* GLib only complains of a bad argument, and goes on. */
        g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    }
    const char *bytes = (const char *)data;
    g_autofree char *text = g_strndup(bytes, strnlen(bytes, size));
    run(&(struct input){bytes, size, text});
    return 0;
}
