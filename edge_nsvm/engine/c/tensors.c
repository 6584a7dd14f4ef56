/* A file is the header's length in 8 bytes, the header as JSON, and the data. The safetensors
 * library writes each entry as "name":{"dtype":"F32","shape":[2,3],"data_offsets":[0,24]}, and
 * only that spelling is read. Like the format, this takes the CPU to be little-endian. */
#include "tensors.h"

enum { MAX_FILE_BYTES = 1 << 29 };

static const struct {
    const char *name;
    int bytes;
} DTYPES[] = {{"U8", 1},  {"I8", 1},  {"U16", 2}, {"I16", 2}, {"F16", 2},
              {"I32", 4}, {"F32", 4}, {"I64", 8}, {"F64", 8}};

typedef struct {
    const char *at, *end;
} Cursor;

static int accept(Cursor *cursor, const char *text) {
    size_t length = strlen(text);
    if ((size_t)(cursor->end - cursor->at) < length || memcmp(cursor->at, text, length))
        return 0;
    cursor->at += length;
    return 1;
}

/* Stops after the next `mark` that no backslash escapes. */
static void skip_past(Cursor *cursor, char mark) {
    while (cursor->at < cursor->end) {
        char next = *cursor->at++;
        if (next == mark)
            return;
        cursor->at += next == '\\' && cursor->at < cursor->end;
    }
}

/* Nine digits are enough for any offset, and cannot overflow. */
static uint32_t number(Cursor *cursor) {
    uint32_t value = 0;
    for (int i = 0; i < 9 && cursor->at < cursor->end && *cursor->at >= '0' && *cursor->at <= '9';
         i++)
        value = value * 10 + (uint32_t)(*cursor->at++ - '0');
    return value;
}

int nsvm_tensors_open(Tensors *file, const uint8_t *bytes, size_t size) {
    uint64_t length;
    if (!bytes || size < sizeof length || size > MAX_FILE_BYTES)
        return 0;
    memcpy(&length, bytes, sizeof length);
    if (length > size - sizeof length || length % 8)
        return 0;
    const char *header = (const char *)bytes + sizeof length;
    Cursor cursor = {header, header + length};
    /* The metadata holds users' text and can be long, so it is passed once. */
    if (accept(&cursor, "{\"__metadata__\":{\"edge-nsvm\":\""))
        skip_past(&cursor, '"');
    *file = (Tensors){cursor.at, cursor.end, (const uint8_t *)cursor.end,
                      size - sizeof length - (size_t)length, 0};
    return 1;
}

static const uint8_t *find(const Tensors *file, const char *name, Dtype dtype, int *count) {
    Cursor cursor = {file->header, file->header_end};
    for (skip_past(&cursor, '"'); cursor.at < cursor.end; skip_past(&cursor, '"')) {
        Cursor entry = cursor;
        if (*entry.at != *name || !accept(&entry, name) || !accept(&entry, "\":{\"dtype\":\"")) {
            skip_past(&cursor, '"');
            continue;
        }
        int typed = accept(&entry, DTYPES[dtype].name) && accept(&entry, "\",\"shape\":[");
        skip_past(&entry, ']');
        if (!typed || !accept(&entry, ",\"data_offsets\":["))
            break;
        uint32_t first = number(&entry), last = accept(&entry, ",") ? number(&entry) : 0;
        uint32_t unit = (uint32_t)DTYPES[dtype].bytes;
        if (!accept(&entry, "]") || first > last || last > file->data_size || (first | last) % unit)
            break;
        *count = (int)((last - first) / unit);
        return file->data + first;
    }
    *count = 0;
    return NULL;
}

int nsvm_tensor_count(const Tensors *file, const char *name, Dtype dtype) {
    int count;
    find(file, name, dtype, &count);
    return count;
}

const void *nsvm_tensor(Tensors *file, const char *name, Dtype dtype, int64_t count) {
    int found;
    const uint8_t *values = find(file, name, dtype, &found);
    require(file, values && found == count);
    return found == count ? values : NULL;
}

int nsvm_tensor_int(Tensors *file, const char *name, int low, int high) {
    const int32_t *value = nsvm_tensor(file, name, I32, 1);
    int fits = value && *value >= low && *value <= high;
    require(file, fits);
    return fits ? (int)*value : low;
}

nsvm_real nsvm_tensor_real(Tensors *file, const char *name) {
    const void *value = nsvm_tensor(file, name, F64, 1);
    return value ? nsvm_real_at(value, 0) : 0;
}

nsvm_real nsvm_real_at(const void *table, int index) {
    uint64_t bits;
    nsvm_real value;
    memcpy(&bits, (const uint8_t *)table + sizeof bits * (size_t)index, sizeof bits);
    if (REAL_IS_FLOAT) {
        /* The exponent is rebased and the fraction rounded, within a float's range. */
        int exponent = (int)(bits >> 52 & 0x7ff) - 1023 + 127;
        uint32_t size = ((uint32_t)clamp_int(exponent, 0, 253) << 23) +
                        (((uint32_t)(bits >> 28 & 0xffffff) + 1) >> 1);
        bits = (bits >> 32 & 0x80000000) | (exponent > 0 ? size : 0);
    }
    memcpy(&value, &bits, sizeof value);
    return value;
}
