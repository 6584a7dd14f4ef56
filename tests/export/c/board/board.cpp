// Runs MeterMqtt on a computer. Frames of 320×240 come from stdin as RGB565 in place of JPEG,
// messages go to stdout, and flash is the working folder.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <esp_camera.h>
#include <fstream>
#include <img_converters.h>
#include <mqtt_client.h>

enum { LOW, HIGH, OUTPUT };
static int64_t now_us;
static void delay(int ms) { now_us += 1000 * ms; }
static int64_t esp_timer_get_time() { return now_us; }
static void pinMode(int, int) {}
static void digitalWrite(int, int) {}
static void *ps_malloc(size_t size) { return malloc(size); }

static struct {
    void begin(long) {}
    void begin(const char *, const char *) {}
    void println(const char *text) { fputs(text, stderr); }
    void restart() { exit(1); }
} Serial, WiFi, ESP;

struct Preferences {
    void begin(const char *) {}
    size_t getBytes(const char *key, void *to, size_t size) {
        return std::ifstream(key).read((char *)to, size).gcount();
    }
    void putBytes(const char *key, const void *from, size_t size) {
        std::ofstream(key).write((const char *)from, size);
    }
};

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
const resolution_info_t resolution[FRAMESIZE_INVALID] = {{96, 96}, {320, 240}};
static uint8_t taken[320 * 240 * 2];
static camera_fb_t frame = {taken, sizeof taken, 320, 240};

esp_err_t esp_camera_init(const camera_config_t *config) { return config->frame_size != 1; }
void esp_camera_fb_return(camera_fb_t *) {}
camera_fb_t *esp_camera_fb_get() {
    if (!fread(taken, sizeof taken, 1, stdin))
        exit(0);
    return &frame;
}
bool jpg2rgb565(const uint8_t *from, size_t size, uint8_t *to, esp_jpeg_image_scale_t) {
    return memcpy(to, from, size);
}

esp_mqtt_client_handle_t esp_mqtt_client_init(const esp_mqtt_client_config_t *) {
    return (esp_mqtt_client_handle_t)taken;
}
esp_err_t esp_mqtt_client_start(esp_mqtt_client_handle_t) { return ESP_OK; }
int esp_mqtt_client_publish(esp_mqtt_client_handle_t, const char *topic, const char *text, int, int,
                            int) {
    return printf("%s %s\n", topic, text);
}

#include "examples/MeterMqtt/MeterMqtt.ino"

int main() {
    for (setup();;)
        loop();
}
