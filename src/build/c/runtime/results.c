// Reads values out of the program's slots, into the structs of the header.
#include "tables.h"

typedef struct {
  Session *session;
  Known *known;
  bool outlives_call; // Its memory then comes from malloc. Otherwise tensors stay where they are.
} Reading;

static char *zeroed(const Reading *reading, i64 bytes) {
  Session *session = reading->session;
  if (reading->outlives_call) return granted(session, calloc((size_t)bytes + 1, 1));
  return memset(new_handle(session, lent_count, bytes + 1)->data, 0, (size_t)bytes + 1);
}

// The value starts as zeros, and at any moment is fit for `release`.
static void take(const Reading *reading, const Type *type, Leaves leaves, bool is_boxed, void *value) {
  double *sizes = reading->known->value;
  switch (type->kind) {
  case TENSOR: {
    if (type->count == 0) {
      if (is_boxed) memcpy(value, handle_of(&leaves, 0)->data, (size_t)element_bytes[type->element]);
      else scalar_from_slot(type->element, slot_of(&leaves, 0), value);
      break;
    }
    TensorView *tensor = value;
    for (int axis = 0; axis < type->count; axis++) tensor->shape[axis] = (i64)type->shape[axis]->value(sizes);
    size_t bytes = (size_t)(count_elements(type, value) * element_bytes[type->element]);
    const char *data = handle_of(&leaves, 0)->data;
    tensor->data = reading->outlives_call ? memcpy(granted(reading->session, malloc(bytes + 1)), data, bytes) : data;
    break;
  }
  case TEXT: {
    const Handle *text = handle_of(&leaves, 0);
    *(const char **)value = memcpy(zeroed(reading, text->bytes), text->data, (size_t)text->bytes);
    break;
  }
  case RECORD:
  case TUPLE:
    for (int position = 0; position < type->count; position++) {
      const Field *field = &type->fields[position];
      take(reading, field->type, leaves, is_boxed, (char *)value + field->offset);
      leaves = skipping(leaves, strlen(field->type->leaves));
    }
    break;
  case ARRAY: {
    i64 length = type->length ? (i64)type->length->value(sizes) : 0, stride = (i64)type->inner->bytes;
    if (*type->leaves) length = handle_of(&leaves, 0)->bytes / (i64)sizeof(i64);
    char *items = zeroed(reading, length * stride);
    *(ArrayView *)value = (ArrayView){items, length};
    for (i64 row = 0; row < length; row++) {
      take(reading, type->inner, (Leaves){0, &leaves, 0, row}, false, items + row * stride);
    }
    break;
  }
  case SIZED:
    for (int position = 0; position < type->count; position++) {
      const i64 *slot = is_boxed ? (const i64 *)handle_of(&leaves, position)->data : slot_of(&leaves, position);
      sizes[type->own[position]] = (double)*slot;
    }
    take(reading, type->inner, skipping(leaves, (size_t)type->count), true, value);
    break;
  }
}

static void release(const Type *type, const void *value) {
  const ArrayView *array = value;
  if (type->kind == SIZED) release(type->inner, value);
  for (int position = 0; type->fields && position < type->count; position++) {
    release(type->fields[position].type, (const char *)value + type->fields[position].offset);
  }
  for (i64 row = 0; type->kind == ARRAY && row < array->length; row++) {
    release(type->inner, array->items + (size_t)row * type->inner->bytes);
  }
  if (type->kind == ARRAY || type->kind == TEXT || (type->kind == TENSOR && type->count)) free((void *)array->items);
}

static void free_result(const Function *function, void *result) {
  if (!result) return;
  release(function->result, result);
  memset(result, 0, function->result->bytes);
}
