/* Compiles the suite that -DCASES names. Its file defines `kernel_cases`, and in SMALLEST and
 * LARGEST the names of the cases that the build rows use. */
#include "harness.h"

#include CASES

const Table kernel_table = {kernel_cases, LENGTH(kernel_cases)};
const char smallest_case[] = SMALLEST;
const char largest_case[] = LARGEST;
