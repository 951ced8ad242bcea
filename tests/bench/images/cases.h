/* Kernels that read images through samplers.
 *
 * OpenCL leaves the precision of linear filtering open, and texture units keep eight bits of each
 * weight. The tolerances allow for that. The inputs are noise, so a wrong texel shows. */

enum { CHANNELS = 4 };

/* A 2D image if `depth` is 0. Kernels read it if it has `texels`, and write it otherwise. */
static cl_mem new_image(cl_image_format format, size_t width, size_t height, size_t depth,
                        void *texels)
{
    cl_image_desc shape = {
        .image_type = depth ? CL_MEM_OBJECT_IMAGE3D : CL_MEM_OBJECT_IMAGE2D,
        .image_width = width,
        .image_height = height,
        .image_depth = depth,
    };
    cl_mem_flags flags = texels ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_WRITE_ONLY;
    cl_int status;
    cl_mem image = clCreateImage(context, flags, &format, &shape, texels, &status);
    check(status, "clCreateImage");
    return image;
}

/* RGBA with a byte for each channel. */
typedef struct {
    int width, height;
    uint8_t *bytes;
} Picture;

static Picture blank_picture(int width, int height)
{
    return (Picture){width, height, host((size_t)width * height * CHANNELS)};
}

static Picture noisy_picture(int width, int height)
{
    Picture picture = blank_picture(width, height);
    for (size_t i = 0; i < (size_t)width * height; i++)
        memcpy(picture.bytes + i * CHANNELS, &(uint32_t){rnd()}, CHANNELS);
    return picture;
}

static size_t clamp_index(int index, int size)
{
    return index < 0 ? 0 : index < size ? index : size - 1;
}

static double level(Picture picture, int x, int y, int channel)
{
    size_t texel = clamp_index(y, picture.height) * picture.width + clamp_index(x, picture.width);
    return picture.bytes[texel * CHANNELS + channel];
}

/* The first of the two texels around a normalised coordinate, and the weight of each. */
typedef struct {
    int first;
    double weights[2];
} Neighbours;

static Neighbours neighbours(double coordinate, int size)
{
    double position = coordinate * size - 0.5, first = floor(position);
    return (Neighbours){(int)first, {1 - (position - first), position - first}};
}

/* Makes `to` from `from` with the kernel `name`. Returns the millions of pixels made a second. */
static double filter(const char *name, Picture to, Picture from)
{
    const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
    cl_mem source = new_image(format, from.width, from.height, 0, from.bytes);
    cl_mem target = new_image(format, to.width, to.height, 0, NULL);
    build(name);
    launch2(kernel(name, "mm", target, source), to.width, to.height, 32, 8);
    double seconds = timed();

    const size_t origin[3] = {0}, region[3] = {to.width, to.height, 1};
    check(clEnqueueReadImage(queue, target, CL_TRUE, origin, region, 0, 0, to.bytes, 0, NULL, NULL),
          "clEnqueueReadImage");
    check(clReleaseMemObject(source), "clReleaseMemObject");
    check(clReleaseMemObject(target), "clReleaseMemObject");
    return 1e-6 * to.width * to.height / seconds;
}

static double resize(void)
{
    Picture from = noisy_picture(sized(30, 1280, 3840), sized(20, 720, 2160));
    Picture to = blank_picture(sized(45, 1920, 7000), sized(27, 1080, 4000));
    double speed = filter("resize", to, from);

    for (int turn = 0; turn < 50000; turn++) {
        size_t at = sample(turn, (size_t)to.width * to.height);
        Neighbours x = neighbours((at % to.width + 0.5) / to.width, from.width);
        Neighbours y = neighbours((at / to.width + 0.5) / to.height, from.height);
        for (int channel = 0; channel < CHANNELS; channel++) {
            double expected = 0;
            for (int j = 0; j < 2; j++)
                for (int i = 0; i < 2; i++)
                    expected += x.weights[i] * y.weights[j] *
                                level(from, x.first + i, y.first + j, channel);
            near(to.bytes[at * CHANNELS + channel], expected, 2.6, at);
        }
    }
    return speed;
}

static double blur(void)
{
    static const double weights[] = {1 / 16.0, 4 / 16.0, 6 / 16.0, 4 / 16.0, 1 / 16.0};
    Picture from = noisy_picture(sized(45, 1280, 5120), sized(19, 720, 2880));
    Picture to = blank_picture(from.width, from.height);
    double speed = filter("blur", to, from);

    for (int turn = 0; turn < 20000; turn++) {
        size_t at = sample(turn, (size_t)to.width * to.height);
        int x = at % to.width, y = at / to.width;
        for (int channel = 0; channel < CHANNELS; channel++) {
            double expected = 0;
            for (int j = 0; j < 5; j++)
                for (int i = 0; i < 5; i++)
                    expected +=
                        weights[i] * weights[j] * level(from, x + i - 2, y + j - 2, channel);
            near(to.bytes[at * CHANNELS + channel], expected, 0.61, at);
        }
    }
    return speed;
}

static double trilinear(const float *cube, int edge, double u, double v, double w)
{
    Neighbours x = neighbours(u, edge), y = neighbours(v, edge), z = neighbours(w, edge);
    double value = 0;
    for (int corner = 0; corner < 8; corner++) {
        int i = corner & 1, j = corner >> 1 & 1, k = corner >> 2;
        size_t row = clamp_index(z.first + k, edge) * edge + clamp_index(y.first + j, edge);
        value += x.weights[i] * y.weights[j] * z.weights[k] *
                 cube[row * edge + clamp_index(x.first + i, edge)];
    }
    return value;
}

static double volume(void)
{
    int edge = sized(12, 120, 250), side = sized(16, 192, 1024), samples = sized(9, 96, 200);
    size_t pixels = (size_t)side * side;
    float *cube = random_floats((size_t)edge * edge * edge, 0, 1);
    cl_mem density = new_image((cl_image_format){CL_R, CL_FLOAT}, edge, edge, edge, cube);
    cl_mem picture = buffer(NULL, pixels * sizeof(float));
    build("volume");
    launch2(kernel("volume", "mmi", picture, density, samples), side, side, 16, 16);
    double seconds = timed();
    check(clReleaseMemObject(density), "clReleaseMemObject");

    const float *actual = fetch(picture, pixels * sizeof(float));
    for (int turn = 0; turn < 2000; turn++) {
        size_t at = sample(turn, pixels);
        double u = (at % side + 0.5) / side, v = (at / side + 0.5) / side, total = 0;
        for (int i = 0; i < samples; i++) {
            double depth = (i + 0.5) / samples;
            total += trilinear(cube, edge, u + depth / 8, v - depth / 16, depth);
        }
        near(actual[at], total / samples, 0.01 / sqrt(samples), at);
    }
    return 1e-6 * pixels * samples / seconds;
}

static const Case kernel_cases[] = {
    {"resize", "Mpixel/s", resize},
    {"blur", "Mpixel/s", blur},
    {"volume", "Msample/s", volume},
};

#define SMALLEST "resize"
#define LARGEST "blur"
