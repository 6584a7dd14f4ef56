/* Formats and views. */
#include "picture.h"

typedef struct {
    signed char pixel_bytes, first, channels, channel_stride; /* of the first plane */
    signed char chroma_bytes, u, v; /* from sample to sample, and where the first of each lies */
} Format;

static const Format FORMATS[] = {
    [NSVM_GREY] = {1, 0, 1, 1, 0, 0, 0},       [NSVM_BGR] = {3, 0, 3, 1, 0, 0, 0},
    [NSVM_RGB] = {3, 2, 3, -1, 0, 0, 0},       [NSVM_BGRA] = {4, 0, 3, 1, 0, 0, 0},
    [NSVM_RGBA] = {4, 2, 3, -1, 0, 0, 0},      [NSVM_RGB565] = {2, 0, 3, 1, 0, 0, 0},
    [NSVM_RGB565_BE] = {2, 1, 3, -1, 0, 0, 0}, [NSVM_YUYV] = {2, 0, 1, 1, 4, 1, 3},
    [NSVM_NV12] = {1, 0, 1, 1, 2, 0, 1},       [NSVM_NV21] = {1, 0, 1, 1, 2, 1, 0},
    [NSVM_I420] = {1, 0, 1, 1, 1, 0, 0}};

static const uint8_t *moved(const uint8_t *data, ptrdiff_t bytes) {
    return data ? data + bytes : NULL;
}

int nsvm_image_of(Image *image, const nsvm_picture *picture) {
    if (!picture || (unsigned)picture->format > NSVM_I420 || picture->width < 1 ||
        picture->height < 1 || picture->width > MAX_SIDE || picture->height > MAX_SIDE ||
        (picture->format == NSVM_YUYV && picture->width % 2))
        return 0;
    Format format = FORMATS[picture->format];
    int width = picture->width, height = picture->height;
    const uint8_t *plane = picture->planes[0];
    ptrdiff_t stride = picture->strides[0] ? picture->strides[0] : width * format.pixel_bytes;
    image->count = format.chroma_bytes ? 3 : 1, image->coding = 0;
    image->planes[0] = (Picture){moved(plane, format.first),
                                 width,
                                 height,
                                 format.channels,
                                 stride,
                                 format.pixel_bytes,
                                 format.channel_stride,
                                 format.channels > format.pixel_bytes};
    width = (width + 1) / 2;
    for (int i = 1; i < image->count; i++) {
        if (picture->format == NSVM_I420 || (i == 1 && picture->format != NSVM_YUYV)) {
            plane = picture->planes[i] ? picture->planes[i] : moved(plane, stride * height);
            stride = picture->strides[i] ? picture->strides[i] : width * format.chroma_bytes;
            height = (picture->height + 1) / 2;
        }
        const uint8_t *data = moved(plane, i == 1 ? format.u : format.v);
        image->planes[i] = (Picture){data, width, height, 1, stride, format.chroma_bytes, 1, 0};
    }
    return 1;
}

/* share * size, rounded as doubles would round it, since stored crops were first applied so: a
 * product within a double's precision of a half is a tie, and goes to the even side. */
static int edge_at(int64_t share, int size) {
    const int64_t mask = ((int64_t)1 << 31) - 1;
    int64_t low = (share & mask) * size, high = (share >> 31) * size + (low >> 31);
    int64_t past_half = ((high & mask) << 31 | (low & mask)) - ((int64_t)1 << 61), precision = 256;
    int whole = (int)(high >> 31);
    for (int rest = whole; rest; rest >>= 1)
        precision *= 2;
    return whole + (past_half > precision || (past_half >= -precision && whole % 2));
}

int nsvm_span(int64_t from, int64_t to, int size, int *first) {
    *first = min_int(edge_at(from, size), size - 1);
    return clamp_int(edge_at(to, size), *first + 1, size) - *first;
}

static void mirror(Picture *plane) {
    plane->data = moved(plane->data, (plane->width - 1) * plane->pixel_stride);
    plane->pixel_stride = -plane->pixel_stride;
}

void nsvm_apply_view(Image *image, const View *view) {
    for (Picture *plane = image->planes; plane < image->planes + image->count; plane++) {
        for (int turn = 0; turn < view->quarter_turns; turn++) {
            Picture before = *plane;
            plane->width = before.height, plane->pixel_stride = before.row_stride;
            plane->height = before.width, plane->row_stride = before.pixel_stride;
            mirror(plane);
        }
        if (view->flip)
            mirror(plane);
        int left, top;
        plane->width = nsvm_span(view->edges[0], view->edges[2], plane->width, &left);
        plane->height = nsvm_span(view->edges[1], view->edges[3], plane->height, &top);
        plane->data = moved(plane->data, top * plane->row_stride + left * plane->pixel_stride);
    }
}
