/* One small image of each type, and what the cases about images share. */
#ifndef IMAGES_H
#define IMAGES_H

#include "test.h"

/* Each axis that a type has is this long. The last axis of an array is its layers. */
enum { WIDTH = 8, HEIGHT = 4, DEPTH = 3, MOST_TEXELS = WIDTH * HEIGHT * DEPTH };

struct shape {
    cl_mem_object_type type;
    size_t extent[3];
    /* The type in OpenCL C, and the coordinates there of the work-item's texel. */
    const char *name, *coordinates;
};

enum { SHAPE_COUNT = 6 };
extern const struct shape shapes[SHAPE_COUNT];
#define EACH_SHAPE(one) for (const struct shape *one = shapes; one < shapes + SHAPE_COUNT; one++)

extern const size_t CORNER[3];
extern const cl_image_format ONE_INT, FOUR_BYTES;

size_t texels_of(const struct shape *shape);
cl_image_desc describe(const struct shape *shape);
/* An image of `ONE_INT` whose texels hold their indices. */
cl_mem numbered(const struct shape *shape);
/* A 2D image. `data` may be null. */
cl_mem picture(cl_mem_flags flags, cl_image_format format, size_t width, size_t height, void *data);

#endif
