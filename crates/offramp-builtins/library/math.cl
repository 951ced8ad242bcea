// The math library: scalar functions of `real`, compiled once with WIDTH=32 and once with WIDTH=64.
//
// Every function named `math_*` is exported. The 32-bit build treats literals as float and never
// uses double. `?:`, `&&` and `||` cost no branch: they become selects when the library is
// compiled. The library may call only those built-in functions that are single instructions.

#pragma OPENCL FP_CONTRACT OFF

#include "real.h"
#include "pair.h"
#include "parts.h"
#include "exp.h"
#include "log.h"
#include "pow.h"
#include "trig.h"
#include "inverse_trig.h"
#include "hyperbolic.h"
#include "special.h"
#include "remainder.h"
#include "geometric.h"
