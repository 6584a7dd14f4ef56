/* A stand-in for what the example uses of Espressif's MQTT client. */
#pragma once

typedef struct esp_mqtt_client *esp_mqtt_client_handle_t;
typedef struct {
    struct { struct { const char *uri; } address; } broker;
    struct { struct { const char *topic, *msg; int retain; } last_will; } session;
} esp_mqtt_client_config_t;
