// Classifies frames that a computer sends over the serial port, to try a board that has no camera
// yet. A frame is NSVM_FRAME_BYTES raw bytes, in the size and format that edge_nsvm.h names.
#include <edge_nsvm.h>

static nsvm_model models[NSVM_MODEL_COUNT];
static uint8_t pixels[NSVM_FRAME_BYTES], arena[NSVM_ARENA_BYTES];

static void classify(const nsvm_model *model, const nsvm_zone *zone) {
    nsvm_picture picture = nsvm_frame(pixels);
    const nsvm_result *result;
    unsigned long start = micros();
    nsvm_status status = nsvm_classify(model, &picture, zone, NULL, arena, sizeof arena, &result);
    unsigned long took = micros() - start;
    if (status != NSVM_OK) {
        Serial.println(nsvm_status_text(status));
        return;
    }
    Serial.print(result->label < 0 ? "unknown" : nsvm_class_name(model, result->label));
    Serial.print(", microseconds: ");
    Serial.println(took);
}

void setup() {
    Serial.begin(115200);
    for (int i = 0; i < NSVM_MODEL_COUNT; i++)
        nsvm_open_exported(&models[i], i);
}

void loop() {
    if (Serial.readBytes((char *)pixels, sizeof pixels) != sizeof pixels)
        return;
    if (!NSVM_ZONE_COUNT)
        classify(&models[0], NULL);
    for (const nsvm_exported_zone *part = nsvm_zones; part->name; part++) {
        Serial.print(part->name);
        Serial.print(": ");
        classify(&models[part->model], &part->zone);
    }
}
