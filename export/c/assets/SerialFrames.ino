// Classifies frames that a computer sends over the serial port, to try a board that has no camera
// yet. A frame is NSVM_FRAME_BYTES raw bytes, in the size and format that edge_nsvm.h names.
#include <edge_nsvm.h>
#include <stdlib.h>

static nsvm_sensor *sensor;
static uint8_t *pixels;

static void report(void *, int zone, const nsvm_model *model, const nsvm_result *result) {
    Serial.print(zone < 0 ? "frame" : nsvm_zones[zone].name);
    Serial.print(": ");
    Serial.println(result && result->label >= 0 ? nsvm_class_name(model, result->label)
                                                : "unknown");
}

void setup() {
    Serial.begin(115200);
    // From the heap, since an ESP32 has little static RAM. It puts blocks this large in PSRAM.
    pixels = (uint8_t *)malloc(NSVM_FRAME_BYTES);
    size_t size = NSVM_SENSOR_BYTES;
    void *memory = malloc(size);
    if (!memory)
        memory = malloc(size = NSVM_LEAST_SENSOR_BYTES);
    if (!pixels || nsvm_start_exported(&sensor, memory, size) != NSVM_OK)
        Serial.println("The board has too little free memory.");
}

void loop() {
    if (!sensor || Serial.readBytes((char *)pixels, NSVM_FRAME_BYTES) != NSVM_FRAME_BYTES)
        return;
    nsvm_picture picture = nsvm_frame(pixels);
    unsigned long start = micros();
    nsvm_status status = nsvm_sense(sensor, &picture, millis(), report, NULL);
    unsigned long took = micros() - start;
    Serial.print("view: ");
    Serial.print(status == NSVM_OK ? nsvm_view_name(sensor->view) : nsvm_status_text(status));
    Serial.print(", microseconds: ");
    Serial.println(took);
}
