/* A stand-in for what the examples use of Espressif's camera driver. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef int esp_err_t;
enum { ESP_OK };
typedef enum { PIXFORMAT_JPEG = 4 } pixformat_t;
typedef enum { FRAMESIZE_QVGA = 1, FRAMESIZE_INVALID } framesize_t;
typedef enum { JPG_SCALE_NONE } esp_jpeg_image_scale_t;
enum { CAMERA_FB_IN_PSRAM, CAMERA_GRAB_LATEST };

typedef struct {
    uint16_t width, height;
} resolution_info_t;
extern const resolution_info_t resolution[];

typedef struct {
    int pin_pwdn, pin_reset, pin_xclk, pin_sccb_sda, pin_sccb_scl, pin_vsync, pin_href, pin_pclk;
    int pin_d7, pin_d6, pin_d5, pin_d4, pin_d3, pin_d2, pin_d1, pin_d0, xclk_freq_hz;
    pixformat_t pixel_format;
    framesize_t frame_size;
    int jpeg_quality, fb_count, fb_location, grab_mode;
} camera_config_t;

typedef struct {
    uint8_t *buf;
    size_t len, width, height;
} camera_fb_t;

esp_err_t esp_camera_init(const camera_config_t *config);
camera_fb_t *esp_camera_fb_get(void);
void esp_camera_fb_return(camera_fb_t *frame);
