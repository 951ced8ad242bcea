/* The cost of small commands, and the speed of large transfers. */
#include "harness.h"

enum { PAGE_BYTES = 4096, TEMPORARY_PAGES = 256, PAGE_WORDS = PAGE_BYTES / sizeof(cl_uint) };

static const char source[] =
    "kernel void tally(global uint *count) { ++*count; }\n"
    "kernel void number_pages(int words, global uint *pages) {\n"
    "    pages[get_global_id(0) * words] = get_global_id(0);\n"
    "}\n";

/* The running row's buffer. Its first word counts the runs, which shows a lost launch. */
static cl_mem tally;
static cl_uint *words;
static size_t bytes;
static cl_kernel number_pages;

static void run_and_finish(void)
{
    enqueue_run();
    check(clFinish(queue), "clFinish");
}

static void prepare(size_t size)
{
    bytes = size;
    words = host(bytes);
    for (size_t i = 1; i < bytes / sizeof *words; i++)
        words[i] = rnd();
    build_text(source);
    tally = buffer(words, bytes);
    launch1(kernel("tally", "m", tally), 1, 1);
    run_and_finish();
}

static double microseconds_counted(void (*action)(void), int repeats)
{
    prepare(sizeof(cl_uint));
    double seconds = fastest(action, repeats);
    expect(*(cl_uint *)fetch(tally, bytes) == runs, "count", 0);
    return seconds * 1e6;
}

static double launch_queued(void)
{
    return microseconds_counted(enqueue_run, 1000);
}

static double launch_waited(void)
{
    return microseconds_counted(run_and_finish, 250);
}

static void download(void)
{
    check(clEnqueueReadBuffer(queue, tally, CL_TRUE, 0, bytes, words, 0, NULL, NULL),
          "clEnqueueReadBuffer");
    expect(words[0] == runs, "count", 0);
    words[0] = 0;
}

static double read_word(void)
{
    return microseconds_counted(download, 250);
}

static void use_temporary(bool is_checked)
{
    const size_t pages = TEMPORARY_PAGES;
    cl_int status;
    cl_mem temporary =
        clCreateBuffer(context, CL_MEM_READ_WRITE, pages * PAGE_BYTES, NULL, &status);
    check(status, "clCreateBuffer");
    check(clSetKernelArg(number_pages, 1, sizeof temporary, &temporary), "clSetKernelArg");
    check(clEnqueueNDRangeKernel(queue, number_pages, 1, NULL, &pages, NULL, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
    check(clFinish(queue), "clFinish");
    if (is_checked) {
        const cl_uint *numbers = fetch(temporary, pages * PAGE_BYTES);
        for (size_t page = 0; page < pages; page++)
            expect(numbers[page * PAGE_WORDS] == page, "page", page);
    }
    check(clReleaseMemObject(temporary), "clReleaseMemObject");
}

static void use_temporary_unchecked(void)
{
    use_temporary(false);
}

static double temporary(void)
{
    build_text(source);
    number_pages = kernel("number_pages", "i", PAGE_WORDS);
    use_temporary(true);
    return fastest(use_temporary_unchecked, 64) * 1e6;
}

/* A launch goes with each transfer, so that a driver cannot leave the bytes where they are. */
static void upload_then_run(void)
{
    words[0] = runs;
    check(clEnqueueWriteBuffer(queue, tally, CL_TRUE, 0, bytes, words, 0, NULL, NULL),
          "clEnqueueWriteBuffer");
    enqueue_run();
}

static void run_then_download(void)
{
    enqueue_run();
    download();
}

/* Gigabytes a second. The host's words are changed first, so the two sides agree only after it. */
static double transfer(void (*action)(void))
{
    prepare((size_t)sized(1, 64, 256) << 20);
    for (size_t i = 1; i < bytes / sizeof *words; i++)
        words[i] = ~words[i];
    double seconds = fastest(action, 1);
    words[0] = runs;
    expect(memcmp(fetch(tally, bytes), words, bytes) == 0, "buffer", 0);
    return bytes / seconds / 1e9;
}

static double write_large(void)
{
    return transfer(upload_then_run);
}

static double read_large(void)
{
    return transfer(run_then_download);
}

static const Case cases[] = {
    {"launch_queued", "us", launch_queued},
    {"launch_waited", "us", launch_waited},
    {"temporary", "us", temporary},
    {"read_word", "us", read_word},
    {"write_large", "GB/s", write_large},
    {"read_large", "GB/s", read_large},
};

const Table latency_table = {cases, LENGTH(cases)};
