# The handles on nsvm_readings.h, which _engine.pyx includes.

from cpython.object cimport PyObject_GenericSetAttr
from libc.stdlib cimport calloc


cdef extern from "nsvm_readings.h":
    enum:
        NSVM_MAX_OBJECTS, NSVM_MAX_LINES, NSVM_MAX_DIGITS, NSVM_FULL_TRUST, NSVM_NO_TIME
    ctypedef struct nsvm_tracker
    ctypedef struct Centre "nsvm_object":
        int label
        float x, y
    ctypedef struct nsvm_line:
        float start "from" [2]
        float end "to" [2]
    ctypedef struct nsvm_number_rules:
        int digits, increasing
        float max_rate
    ctypedef struct nsvm_number:
        int64_t value
        int known, trusted_ms
    size_t nsvm_tracker_size(int)
    nsvm_tracker *nsvm_tracker_start(void *, int, uint32_t)
    void nsvm_track(nsvm_tracker *, const Centre *, int, float, int64_t, uint32_t *)
    int nsvm_cross(nsvm_tracker *, int, const nsvm_line *, uint32_t (*)[2], int)
    int64_t nsvm_stay_ms(nsvm_tracker *, int, int)
    int nsvm_read_number(nsvm_number *, const nsvm_number_rules *, const float (*)[10], int64_t)
    void nsvm_set_number(nsvm_number *, const nsvm_number_rules *, int64_t, int)

MAX_LINES, MAX_DIGITS, FULL_TRUST_MS = NSVM_MAX_LINES, NSVM_MAX_DIGITS, NSVM_FULL_TRUST

cdef tuple DIGITS = tuple("0123456789")


cdef class Tracker:
    cdef nsvm_tracker *tracker
    cdef uint32_t (*crossed)[2]
    cdef Centre centres[NSVM_MAX_OBJECTS]
    cdef uint32_t ids[NSVM_MAX_OBJECTS]
    cdef int count
    cdef dict labels
    cdef tuple classes
    cdef readonly uint32_t next_id

    def __cinit__(self, tuple classes, uint32_t first_id):
        self.classes, self.next_id = classes, first_id
        self.labels = {name: index for index, name in enumerate(classes)}
        self.tracker = <nsvm_tracker *>malloc(nsvm_tracker_size(2 * NSVM_MAX_OBJECTS))
        self.crossed = <uint32_t (*)[2]>calloc(len(classes) + 1, sizeof(uint32_t[2]))
        if not (self.tracker and self.crossed):
            raise MemoryError
        nsvm_tracker_start(self.tracker, 2 * NSVM_MAX_OBJECTS, first_id)

    def __dealloc__(self):
        free(self.tracker)
        free(self.crossed)

    cdef int among(self, Centre centre, int count):
        """The nearest of the first centres that is close enough to be the same, or -1."""
        cdef int i, found = -1
        cdef float apart, least = 0.015 * 0.015
        for i in range(count):
            apart = (self.centres[i].x - centre.x) ** 2 + (self.centres[i].y - centre.y) ** 2
            if apart < least and self.centres[i].label == centre.label:
                found, least = i, apart
        return found

    def step(self, list groups, float aspect, int64_t time_ms):
        cdef list places = [], stays = []
        cdef Centre centre
        cdef int at, earlier, area, next_place = 0
        cdef int64_t longest_ms
        self.count = 0
        for _, objects in groups:
            earlier = self.count
            for found in objects:
                centre.label, centre.x, centre.y = self.labels[found.label], found.x, found.y
                at = self.among(centre, earlier)
                if at < 0 and self.count < NSVM_MAX_OBJECTS:
                    at = self.count
                    self.centres[at] = centre
                    self.count += 1
                places.append(at)
        nsvm_track(self.tracker, self.centres, self.count, aspect, time_ms, self.ids)
        for area, objects in groups:
            longest_ms = 0
            for found in objects:
                at = places[next_place]
                next_place += 1
                if at >= 0 and self.ids[at]:
                    PyObject_GenericSetAttr(found, "id", self.ids[at])
                    self.next_id = max(self.next_id, self.ids[at] + 1)
                    if area:
                        longest_ms = max(longest_ms, nsvm_stay_ms(self.tracker, at, area))
            stays.append(longest_ms)
        return stays

    def cross(self, int index, tuple start, tuple end):
        cdef nsvm_line line
        cdef int c, count = len(self.classes)
        line.start[0], line.start[1] = start
        line.end[0], line.end[1] = end
        if not nsvm_cross(self.tracker, index, &line, self.crossed, count):
            return None
        crossed = {self.classes[c]: (self.crossed[c][0], self.crossed[c][1]) for c in range(count)}
        memset(self.crossed, 0, count * sizeof(uint32_t[2]))
        return crossed


cdef class NumberReader:
    cdef nsvm_number number
    cdef nsvm_number_rules rules

    def __cinit__(self, int digits, bint increasing, float max_rate):
        if not 1 <= digits <= NSVM_MAX_DIGITS:
            raise ValueError(f"a number has 1 to {NSVM_MAX_DIGITS} digits")
        self.rules.digits, self.rules.increasing, self.rules.max_rate = digits, increasing, max_rate

    @property
    def value(self):
        return self.number.value if self.number.known else None

    @property
    def trusted_ms(self):
        return self.number.trusted_ms

    def read(self, list results, time_ms):
        cdef float rows[NSVM_MAX_DIGITS][10]
        cdef int p, d
        cdef float share
        cdef dict probabilities
        memset(rows, 0, sizeof(rows))
        for p in range(min(self.rules.digits, len(results))):
            if (result := results[p]) is not None:
                probabilities, share = result.probabilities, 0.3 if result.label is None else 1
                for d in range(10):
                    rows[p][d] = share * <float>probabilities.get(DIGITS[d], 0.0)
        cdef int64_t when_ms = NSVM_NO_TIME if time_ms is None else time_ms
        return bool(nsvm_read_number(&self.number, &self.rules, rows, when_ms))

    def set(self, int64_t value, int trusted_ms):
        nsvm_set_number(&self.number, &self.rules, value, trusted_ms)
