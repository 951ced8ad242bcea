/*
 * The frame of a kernel with a bug that can be switched off.
 *
 * A BUG runs in 4 groups of 64, on `data` of 256 zeros. With `bad` at 0 it is correct. With `bad` at
 * 1 it goes wrong on the first line below its name that says "here".
 */
#define BUG(name) kernel void name(global int *data, int bad)

#define ITEM ((int)get_global_id(0))
#define LOCAL_ID ((int)get_local_id(0))

/* 1 for the one work-item that goes wrong, and 0 for the others. */
#define SLIP (bad * (ITEM == 137))
