// Says what garment each image shows. An image is a binary PGM file of 28 by 28 pixels, light on dark.
#include <stdio.h>

#include "build/garments.h"

enum { SIDE = 28, CLASSES = 10 };

static const char *const names[CLASSES] = {"T-shirt", "trousers", "pullover", "dress", "coat",
                                           "sandal",  "shirt",    "sneaker",  "bag",   "ankle boot"};

static bool read_image(const char *path, uint8_t *pixels) {
  FILE *file = fopen(path, "rb");
  if (!file) return false;
  int width, height, white;
  bool is_whole = fscanf(file, "P5 %d %d %d%*c", &width, &height, &white) == 3 && width == SIDE && height == SIDE &&
                  white == 255 && fread(pixels, SIDE, SIDE, file) == SIDE;
  fclose(file);
  return is_whole;
}

static bool classify(garments_session *session, const char *path) {
  uint8_t pixels[SIDE * SIDE];
  if (!read_image(path, pixels)) {
    fprintf(stderr, "%s: cannot read it as a PGM image of %d by %d pixels\n", path, SIDE, SIDE);
    return false;
  }
  garments_u8_3d images = {pixels, {1, SIDE, SIDE}};
  garments_f32_2d chances;
  if (garments_classify(session, images, &chances) != GARMENTS_OK) {
    fprintf(stderr, "%s: %s\n", path, garments_error(session));
    return false;
  }
  int best = 0;
  for (int each = 1; each < CLASSES; each++) {
    if (chances.data[each] > chances.data[best]) best = each;
  }
  printf("%s: %s (%.0f%%)\n", path, names[best], 100 * chances.data[best]);
  garments_classify_free(&chances);
  return true;
}

int main(int count, char **words) {
  if (count < 2) {
    fprintf(stderr, "usage: %s IMAGE.pgm...\n", words[0]);
    return 2;
  }
  garments_session *session = garments_open(0);
  int failures = 0;
  for (int each = 1; each < count; each++) failures += !classify(session, words[each]);
  garments_close(session);
  return failures > 0;
}
