// Reads a meter with an AI Thinker ESP32-CAM, and publishes each of the zones file's numbers over
// MQTT, where Home Assistant finds it. It needs Arduino's ESP32 core 3, with PSRAM enabled.
//
// THIS SKETCH HAS NOT BEEN RUN ON A BOARD.
#include <Preferences.h>
#include <WiFi.h>
#include <edge_nsvm.h>
#include <esp_camera.h>
#include <esp_timer.h>
#include <img_converters.h>
#include <mqtt_client.h>

#include <string>

static const char *const WIFI_NAME = "your network", *const WIFI_PASSWORD = "its password";
static const char *const BROKER = "mqtt://user:password@homeassistant.local";
static const std::string NAME = "meter";     // Letters and digits, and another on each board.
static const std::string MEASURES = "water"; // Or "gas" or "energy", for the energy dashboard.
static const int PAUSE_MS = 10000, LAMP_PIN = 4, LAMP_MS = 1000;
static const int64_t STORE_MS = 600000; // Writing flash more often would wear it out.

static_assert(NSVM_NUMBER_COUNT > 0, "Export with --zones, and a [[number]] in that file");
static_assert(NSVM_FRAME_FORMAT == NSVM_RGB565 || NSVM_FRAME_FORMAT == NSVM_RGB565_BE,
              "Export without --format");

static const std::string TOPIC = "edge-nsvm/" + NAME, STATUS = TOPIC + "/status";
static nsvm_sensor *sensor;
static uint8_t *pixels;
static esp_mqtt_client_handle_t client;
static Preferences flash;
static int64_t stored_ms = -STORE_MS;

static void insist(bool condition, const char *cause) {
    if (!condition) {
        Serial.println(cause);
        delay(PAUSE_MS);
        ESP.restart();
    }
}

// JPEG, since the driver's RGB and YUV frames lose data while Wi-Fi is on.
static void start_camera() {
    camera_config_t camera = {};
    camera.pin_pwdn = 32, camera.pin_reset = -1, camera.pin_xclk = 0;
    camera.pin_sccb_sda = 26, camera.pin_sccb_scl = 27;
    camera.pin_d7 = 35, camera.pin_d6 = 34, camera.pin_d5 = 39, camera.pin_d4 = 36;
    camera.pin_d3 = 21, camera.pin_d2 = 19, camera.pin_d1 = 18, camera.pin_d0 = 5;
    camera.pin_vsync = 25, camera.pin_href = 23, camera.pin_pclk = 22;
    camera.xclk_freq_hz = 20000000;
    camera.pixel_format = PIXFORMAT_JPEG, camera.jpeg_quality = 10;
    camera.fb_count = 2, camera.fb_location = CAMERA_FB_IN_PSRAM;
    camera.grab_mode = CAMERA_GRAB_LATEST;
    camera.frame_size = FRAMESIZE_INVALID;
    for (int i = 0; i < FRAMESIZE_INVALID; i++)
        if (resolution[i].width == NSVM_FRAME_WIDTH && resolution[i].height == NSVM_FRAME_HEIGHT)
            camera.frame_size = (framesize_t)i;
    insist(camera.frame_size != FRAMESIZE_INVALID, "Export with the camera's --size, as 640x480");
    insist(esp_camera_init(&camera) == ESP_OK, "The camera does not answer");
}

static bool take_picture() {
    digitalWrite(LAMP_PIN, HIGH);
    delay(LAMP_MS); // For the exposure to settle.
    camera_fb_t *frame = esp_camera_fb_get();
    digitalWrite(LAMP_PIN, LOW);
    if (!frame)
        return false;
    bool taken = frame->width == NSVM_FRAME_WIDTH && frame->height == NSVM_FRAME_HEIGHT &&
                 jpg2rgb565(frame->buf, frame->len, pixels, JPG_SCALE_NONE);
    esp_camera_fb_return(frame);
    return taken;
}

static void publish(const std::string &topic, const std::string &text) {
    esp_mqtt_client_publish(client, topic.c_str(), text.c_str(), 0, 0, true);
}

static std::string json_text(const char *text) {
    std::string quoted = "\"";
    for (; *text; text++) {
        char escape[8];
        snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)*text);
        bool special = (unsigned char)*text < ' ' || *text == '"' || *text == '\\';
        quoted += special ? std::string(escape) : std::string(1, *text);
    }
    return quoted + "\"";
}

static std::string key_of(int index) { return "number" + std::to_string(index + 1); }

static void publish_number(int index, const char *value) {
    const nsvm_exported_number *number = &nsvm_exported.numbers[index];
    std::string id = "edge-nsvm-" + NAME + "-" + key_of(index), topic = TOPIC + "/" + key_of(index);
    std::string kind = number->rules.increasing
                           ? "\"total_increasing\", \"device_class\": \"" + MEASURES + "\""
                           : "\"measurement\"";
    publish("homeassistant/sensor/" + id + "/config",
            "{\"name\": " + json_text(number->name) + ", \"unique_id\": \"" + id +
                "\", \"state_topic\": \"" + topic + "\", \"availability_topic\": \"" + STATUS +
                "\", \"unit_of_measurement\": " + json_text(number->unit) +
                ", \"state_class\": " + kind + "}");
    publish(topic, value);
}

// A value is taken up again only with the digits and decimals that it was read with.
struct Stored {
    int64_t value;
    int trusted_ms, digits, decimals;
};

void setup() {
    Serial.begin(115200);
    pinMode(LAMP_PIN, OUTPUT);
    pixels = (uint8_t *)ps_malloc(NSVM_FRAME_BYTES);
    insist(pixels && !nsvm_start_exported(&sensor, ps_malloc(NSVM_SENSOR_BYTES), NSVM_SENSOR_BYTES),
           "There is too little memory. Enable PSRAM, or export with a smaller --size");
    flash.begin("edge-nsvm");
    for (int i = 0; i < NSVM_NUMBER_COUNT; i++) {
        const nsvm_exported_number *number = &nsvm_exported.numbers[i];
        Stored last;
        if (flash.getBytes(key_of(i).c_str(), &last, sizeof last) == sizeof last &&
            last.digits == number->rules.digits && last.decimals == number->decimals)
            nsvm_set_number(&sensor->numbers[i], &number->rules, last.value, last.trusted_ms);
    }
    start_camera();
    // Both of these connect again by themselves.
    WiFi.begin(WIFI_NAME, WIFI_PASSWORD);
    esp_mqtt_client_config_t mqtt = {};
    mqtt.broker.address.uri = BROKER;
    mqtt.session.last_will.topic = STATUS.c_str(), mqtt.session.last_will.msg = "offline";
    mqtt.session.last_will.retain = true;
    client = esp_mqtt_client_init(&mqtt);
    insist(client && esp_mqtt_client_start(client) == ESP_OK, "The broker's address is wrong");
}

void loop() {
    insist(take_picture(), "The camera gave no picture");
    nsvm_picture picture = nsvm_frame(pixels);
    picture.format = NSVM_RGB565; // As jpg2rgb565 writes it.
    int64_t now_ms = esp_timer_get_time() / 1000;
    nsvm_status status = nsvm_sense(sensor, &picture, now_ms, NULL, NULL);
    insist(status == NSVM_OK, nsvm_status_text(status));

    bool is_due = now_ms - stored_ms >= STORE_MS;
    for (int i = 0; i < NSVM_NUMBER_COUNT; i++) {
        char text[NSVM_NUMBER_TEXT];
        const char *value = nsvm_number_text(sensor, i, text);
        if (!value)
            continue;
        publish_number(i, value);
        const nsvm_exported_number *number = &nsvm_exported.numbers[i];
        Stored now = {sensor->numbers[i].value, sensor->numbers[i].trusted_ms, number->rules.digits,
                      number->decimals};
        if (is_due) {
            flash.putBytes(key_of(i).c_str(), &now, sizeof now);
            stored_ms = now_ms;
        }
    }
    publish(TOPIC + "/view", nsvm_view_name(sensor->view));
    publish(STATUS, sensor->view <= NSVM_VIEW_MOVED ? "online" : "offline");
    delay(PAUSE_MS);
}
