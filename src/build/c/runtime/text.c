// Values as `print` and `format` show them: what src/runtime/format.ts does. No output depends on the locale.
#include "tables.h"

enum { MOST_SHOWN = 1000, SHOWN_AT_EACH_END = 3 };

// Gives the place for so many more bytes, and keeps the text terminated.
static char *extend(Session *session, size_t bytes) {
  Text *text = &session->text;
  if (text->length + bytes >= text->capacity) {
    size_t capacity = 2 * (text->length + bytes) + 64;
    text->bytes = granted(session, realloc(text->bytes, capacity));
    text->capacity = capacity;
  }
  text->length += bytes;
  text->bytes[text->length] = 0;
  return text->bytes + text->length - bytes;
}

static void say_bytes(Session *session, const char *bytes, size_t length) {
  memcpy(extend(session, length), bytes, length);
}

__attribute__((format(printf, 2, 3), nonnull)) static void say(Session *session, const char *pattern, ...) {
  va_list values;
  va_start(values, pattern);
  size_t length = (size_t)vsnprintf(0, 0, pattern, values);
  va_end(values);
  char *place = extend(session, length);
  va_start(values, pattern);
  vsnprintf(place, length + 1, pattern, values);
  va_end(values);
}

static void say_zeros(Session *session, int count) {
  if (count > 0) memset(extend(session, (size_t)count), '0', (size_t)count);
}

static bool is_digit(char character) { return character >= '0' && character <= '9'; }

static void say_fixed(Session *session, double magnitude, int decimals) {
  Text *text = &session->text;
  size_t point = text->length;
  say(session, "%.*f", decimals, magnitude);
  if (decimals == 0) return;
  while (is_digit(text->bytes[point])) point++;
  memmove(text->bytes + point + 1, text->bytes + text->length - decimals, (size_t)decimals + 1);
  text->bytes[point] = '.';
  text->length = point + 1 + (size_t)decimals;
}

static double rounded_to(Element element, double value) {
  return element == OF_F64 ? value : element == OF_F32 ? (float)value : from_half(element, to_half(element, value));
}

// The fewest digits that give the value back, laid out as JavaScript does.
static void say_shortest(Session *session, Element element, double magnitude) {
  char written[48], digits[24];
  for (int decimals = 0; decimals < 17; decimals++) {
    // The next double breaks an exact tie upwards.
    snprintf(written, sizeof written, "%.*e", decimals, element == OF_F64 ? magnitude : magnitude * (1 + 0x1p-52));
    if (rounded_to(element, strtod(written, 0)) == magnitude) break;
  }
  int count = 0, whole = atoi(strchr(written, 'e') + 1) + 1;
  for (const char *next = written; *next != 'e'; next++) {
    if (is_digit(*next)) digits[count++] = *next;
  }
  digits[count] = 0;
  if (whole > 21 || whole <= -6) say(session, "%c%s%se%+d", digits[0], count > 1 ? "." : "", digits + 1, whole - 1);
  else if (whole <= 0) say(session, "0.%.*s%s", -whole, "00000", digits);
  else if (whole < count) say(session, "%.*s.%s", whole, digits, digits + whole);
  else {
    say(session, "%s", digits);
    say_zeros(session, whole - count);
  }
}

static void say_element(Session *session, Element element, const void *data, i64 position, int precision) {
  if (element == OF_BOOL) {
    say(session, "%s", integer_at(element, data, position) ? "true" : "false");
  } else if (!is_float(element)) {
    say(session, "%lld%s", integer_at(element, data, position), precision > 0 ? "." : "");
    say_zeros(session, precision);
  } else {
    double value = float_at(element, data, position), magnitude = __builtin_fabs(value);
    if (value == value && __builtin_signbit(value)) say(session, "-");
    if (!__builtin_isfinite(value)) say(session, "%s", value == value ? "inf" : "nan");
    else if (precision >= 0) say_fixed(session, magnitude, precision);
    else say_shortest(session, element, magnitude);
  }
}

// Says what comes before the item at a position, and gives the position of the item that is to follow.
static i64 next_shown(Session *session, i64 position, i64 count, bool is_elided) {
  if (position > 0) say(session, ", ");
  if (!is_elided || position != SHOWN_AT_EACH_END || count <= 2 * SHOWN_AT_EACH_END) return position;
  say(session, "..., ");
  return count - SHOWN_AT_EACH_END;
}

static void say_axis(Session *session, const Type *type, const TensorView *tensor, int axis, i64 offset,
                     int precision) {
  if (axis == type->count) {
    say_element(session, type->element, tensor->data, offset, precision);
    return;
  }
  // A tensor with no elements still prints a pair of brackets for each of its rows.
  double shown = 1;
  for (int each = 0; each < type->count && tensor->shape[each]; each++) shown *= (double)tensor->shape[each];
  say(session, "[");
  for (i64 position = 0, count = tensor->shape[axis]; position < count; position++) {
    position = next_shown(session, position, count, shown > MOST_SHOWN);
    say_axis(session, type, tensor, axis + 1, offset * count + position, precision);
  }
  say(session, "]");
}

static void say_quoted(Session *session, const char *text) {
  static const char escaped[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt";
  say(session, "\"");
  for (; *text; text++) {
    const char *found = strchr(escaped, *text);
    if (found) say(session, "\\%c", letters[found - escaped]);
    else say(session, (u8)*text < ' ' ? "\\u%04x" : "%c", *text);
  }
  say(session, "\"");
}

static void say_value(Session *session, const Type *type, const void *value, int precision) {
  switch (type->kind) {
  case TENSOR:
    if (type->count) say_axis(session, type, value, 0, 0, precision);
    else say_element(session, type->element, value, 0, precision);
    break;
  case TEXT:
    say_quoted(session, *(const char *const *)value);
    break;
  case RECORD:
  case TUPLE:
    if (type->kind == RECORD) say(session, "%s { ", type->text);
    else say(session, "(");
    for (int position = 0; position < type->count; position++) {
      const Field *field = &type->fields[position];
      if (position) say(session, ", ");
      if (type->kind == RECORD) say(session, "%s: ", field->name);
      say_value(session, field->type, (const char *)value + field->offset, precision);
    }
    say(session, "%s", type->kind == RECORD ? " }" : ")");
    break;
  case ARRAY: {
    const ArrayView *array = value;
    say(session, "[");
    for (i64 position = 0; position < array->length; position++) {
      position = next_shown(session, position, array->length, array->length > MOST_SHOWN);
      say_value(session, type->inner, array->items + (size_t)position * type->inner->bytes, precision);
    }
    say(session, "]");
    break;
  }
  case SIZED:
    say_value(session, type->inner, value, precision);
    break;
  }
}

// As a browser decodes: each longest start of a character that does not go on as it must becomes U+FFFD.
static void say_utf8(Session *session, const u8 *bytes, i64 count) {
  for (i64 start = 0, end; start < count; start = end) {
    u8 lead = bytes[start];
    int length = lead < 0x80 ? 1 : lead < 0xc2 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : lead < 0xf5 ? 4 : 0;
    u8 least = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    u8 most = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    for (end = start + 1; end < start + length && end < count && bytes[end] >= least && bytes[end] <= most; end++) {
      least = 0x80;
      most = 0xbf;
    }
    if (end == start + length) say_bytes(session, (const char *)bytes + start, (size_t)length);
    else say(session, "\xef\xbf\xbd");
  }
}
