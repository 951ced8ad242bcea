/* Measures the named rows on the first OpenCL device, and prints `row<TAB>figure` for each whose
 * results were right. speed.py builds and runs this program. */
#include "harness.h"

#include <getopt.h>

static const char usage[] =
    "usage: [--kernels DIR] [--type any|cpu|gpu] [--size tiny|small|large] [--seconds S]\n"
    "       (--list | --device | ROW...)";

Options options = {.kernels = ".", .type = CL_DEVICE_TYPE_ALL, .size = SMALL, .seconds = 0.3};

const Case *find_case(const Table *table, const char *name)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->cases[i].name, name) == 0)
            return &table->cases[i];
    return NULL;
}

static void list(const Table *table, const char *kind)
{
    for (size_t i = 0; i < table->count; i++)
        printf("%s\t%s\t%s\n", table->cases[i].name, kind, table->cases[i].unit);
}

/* The place of an option's value among its three choices. */
static int choice(const char *first, const char *second, const char *third)
{
    const char *choices[] = {first, second, third};
    for (size_t i = 0; i < LENGTH(choices); i++)
        if (strcmp(optarg, choices[i]) == 0)
            return i;
    die("`%s` is not one of %s, %s and %s", optarg, first, second, third);
}

static bool measure(const char *name)
{
    const Case *row = find_case(&startup_table, name);
    if (!row) {
        row = find_case(&kernel_table, name) ?: find_case(&latency_table, name);
        if (!row)
            die("there is no row `%s`; --list names them", name);
        open_device();
    }
    start_case();
    double figure = row->measure();
    release_all();
    if (case_is_right())
        printf("%s\t%.6g\n", name, figure);
    else
        fprintf(stderr, "%s gave wrong results\n", name);
    fflush(stdout);
    return case_is_right();
}

int main(int argc, char **argv)
{
    static const cl_device_type types[] = {CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU,
                                           CL_DEVICE_TYPE_GPU};
    static const struct option known[] = {
        {"kernels", required_argument, NULL, 'k'},
        {"type", required_argument, NULL, 't'},
        {"size", required_argument, NULL, 'z'},
        {"seconds", required_argument, NULL, 's'},
        {"list", no_argument, NULL, 'l'},
        {"device", no_argument, NULL, 'd'},
        {0},
    };
    for (int option; (option = getopt_long(argc, argv, "", known, NULL)) != -1;) {
        switch (option) {
        case 'k':
            options.kernels = optarg;
            break;
        case 't':
            options.type = types[choice("any", "cpu", "gpu")];
            break;
        case 'z':
            options.size = choice("tiny", "small", "large");
            break;
        case 's':
            options.seconds = atof(optarg);
            break;
        case 'l':
            list(&kernel_table, "kernel");
            list(&startup_table, "latency");
            list(&latency_table, "latency");
            return EXIT_SUCCESS;
        case 'd':
            open_device();
            print_device();
            return EXIT_SUCCESS;
        default:
            die("%s", usage);
        }
    }
    if (optind == argc)
        die("%s", usage);

    bool all_right = true;
    for (int i = optind; i < argc; i++)
        all_right &= measure(argv[i]);
    return all_right ? EXIT_SUCCESS : EXIT_FAILURE;
}
