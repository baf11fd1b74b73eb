/* The device that the kernel tests run on: the first GPU, else the first device. */
#pragma once

#include "support/unit.h"
#include "tuning.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))
#define assert_ok(call) assert_string_equal(sfft_status_text(call), sfft_status_text(SFFT_OK))

struct fixture {
    cl_context context;
    cl_device_id device;
    cl_command_queue queue;
    char name[256];
    bool is_gpu;
};

/* For cmocka_run_group_tests: each test's state is the fixture. */
int fixture_open(void **state);
int fixture_close(void **state);

/* Lanes of 0 mean the GPU shape. A real GPU always gets that shape. */
struct sfft_target fixture_target(const struct fixture *fixture, unsigned lanes);
cl_mem fixture_upload(const struct fixture *fixture, const void *bytes, size_t size);
void fixture_download(const struct fixture *fixture, cl_mem buffer, void *bytes, size_t size);

/* Skips the calling test unless SPECTRUMD_EXHAUSTIVE is set. */
void require_exhaustive(void);

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);

/* The same on every machine. */
uint64_t random_bits(uint64_t *seed);
size_t random_below(uint64_t *seed, size_t limit);
/* From -1 to 1. */
double random_number(uint64_t *seed);
