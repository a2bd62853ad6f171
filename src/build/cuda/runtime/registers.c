// What the steps of src/abi/device-program.ts do to registers, and how those are exchanged with the frame.
//
// A register is an i64: the address of a handle, an integer, or in its low bytes the bits of a float.
#include "tables.h"

#define HANDLE(held) ((Handle *)(held))
#define ITEMS(sequence) ((i64 *)HANDLE(sequence)->data)
#define LENGTH(sequence) (HANDLE(sequence)->bytes / (i64)sizeof(i64))

static i64 retained(i64 held) {
  if (held) HANDLE(held)->count++;
  return held;
}

// Zero stands for an item that was taken out of its sequence.
static void drop(Gpu *gpu, i64 held) {
  if (!held || --HANDLE(held)->count) return;
  if (HANDLE(held)->holds_handles == ON_GPU) {
    recycle(gpu, (Buffer *)held);
    return;
  }
  for (i64 at = 0; HANDLE(held)->holds_handles && at < LENGTH(held); at++) drop(gpu, ITEMS(held)[at]);
  heap_free(&gpu->session.heap, (Block *)held);
}

// Trades a reference for the only one to an equal buffer.
static i64 own_buffer(Gpu *gpu, i64 buffer) {
  if (HANDLE(buffer)->count == 1) return buffer;
  i64 copy = new_buffer(gpu, (double)HANDLE(buffer)->bytes);
  transfer(gpu, HANDLE(copy)->data, HANDLE(buffer)->data, HANDLE(buffer)->bytes, cudaMemcpyDeviceToDevice);
  drop(gpu, buffer);
  return copy;
}

// It has room for one item at least, since an empty one may stand for a box that is opened but never looked at.
static i64 new_sequence(Gpu *gpu, double length, double room, bool is_counted, const i64 *items) {
  double bytes = sizeof(i64) * dim_max(room, 1);
  Handle *sequence = bytes > 0x1p50 ? 0 : (Handle *)heap_allocate(&gpu->session.heap, HEADER + (i64)bytes);
  if (!sequence) lack_room(gpu, bytes);
  *sequence = (Handle){1, (char *)sequence + HEADER, (i64)length * (i64)sizeof(i64), is_counted, (i64)bytes};
  ITEMS(sequence)[0] = 0;
  if (items) memcpy(sequence->data, items, (size_t)sequence->bytes);
  return (i64)sequence;
}

static i64 filled(Gpu *gpu, double length, bool is_counted, i64 item) {
  i64 sequence = new_sequence(gpu, dim_max(length, 0), length, is_counted, 0);
  for (i64 at = 0; at < LENGTH(sequence); at++) ITEMS(sequence)[at] = is_counted ? retained(item) : item;
  if (is_counted) drop(gpu, item);
  return sequence;
}

static i64 item_at(i64 sequence, i64 at, bool vacates) {
  i64 item = ITEMS(sequence)[at];
  if (!HANDLE(sequence)->holds_handles) return item;
  if (!vacates || HANDLE(sequence)->count > 1) return retained(item);
  ITEMS(sequence)[at] = 0;
  return item;
}

// At its length, this appends.
static i64 with_item(Gpu *gpu, i64 sequence, i64 at, i64 item) {
  i64 length = LENGTH(sequence);
  bool is_counted = HANDLE(sequence)->holds_handles, appends = at == length;
  if (HANDLE(sequence)->count > 1 || (appends && HANDLE(sequence)->bytes == HANDLE(sequence)->capacity)) {
    i64 copy = new_sequence(gpu, (double)length, (double)(appends ? 2 * length + 1 : length), is_counted, ITEMS(sequence));
    for (i64 each = 0; is_counted && each < length; each++) retained(ITEMS(copy)[each]);
    drop(gpu, sequence);
    sequence = copy;
  }
  if (appends) HANDLE(sequence)->bytes += (i64)sizeof(i64);
  else if (is_counted) drop(gpu, ITEMS(sequence)[at]);
  ITEMS(sequence)[at] = item;
  return sequence;
}

static i64 register_of(Element element, const void *scalar) {
  i64 bits = 0;
  if (!is_float(element)) return integer_at(element, scalar, 0);
  memcpy(&bits, scalar, (size_t)element_bytes[element]);
  return bits;
}

static i64 upload_scalar(Gpu *gpu, Element element, i64 scalar) { return upload(gpu, &scalar, element_bytes[element]); }

static i64 read_scalar(Gpu *gpu, Element element, i64 buffer) {
  i64 bits = 0;
  download(gpu, &bits, buffer, element_bytes[element]);
  return register_of(element, &bits);
}

// What a leaf is inside its sequences.
typedef enum { AS_TEXT, AS_TENSOR, AS_HOST_SCALAR, AS_GPU_SCALAR, AS_BOXED_SCALAR } Form;

// Takes what a slot holds. `stays` says that its data lie in the program itself, and so never change.
static i64 from_slot(Gpu *gpu, i64 slot, int depth, Form form, Element element, bool stays) {
  i64 held = 0;
  if (depth > 0) {
    held = new_sequence(gpu, (double)LENGTH(slot), (double)LENGTH(slot), depth > 1 || form != AS_HOST_SCALAR, 0);
    for (i64 at = 0; at < LENGTH(slot); at++) {
      ITEMS(held)[at] = from_slot(gpu, item_at(slot, at, false), depth - 1, form, element, stays);
    }
  } else if (form == AS_TEXT) return slot;
  else if (form == AS_TENSOR) {
    const Handle *tensor = HANDLE(slot);
    bool is_kept = stays || kept_copy(gpu, tensor->data, tensor->bytes);
    held = is_kept ? keep(gpu, tensor->data, tensor->bytes) : upload(gpu, tensor->data, tensor->bytes);
  } else if (form == AS_BOXED_SCALAR) held = filled(gpu, 1, false, register_of(element, HANDLE(slot)->data));
  else {
    scalar_from_slot(element, &slot, &held);
    return form == AS_GPU_SCALAR ? upload_scalar(gpu, element, held) : register_of(element, &held);
  }
  drop(gpu, slot);
  return held;
}

// Borrows what a register holds, and gives a slot's worth that lies wholly on the host.
static i64 to_slot(Gpu *gpu, i64 held, int depth, Form form, Element element) {
  i64 slot;
  if (depth > 0) {
    bool holds_scalars = depth == 1 && (form == AS_HOST_SCALAR || form == AS_GPU_SCALAR);
    slot = new_sequence(gpu, (double)LENGTH(held), (double)LENGTH(held), !holds_scalars, 0);
    for (i64 at = 0; at < LENGTH(held); at++) ITEMS(slot)[at] = to_slot(gpu, ITEMS(held)[at], depth - 1, form, element);
  } else if (form == AS_TEXT) slot = retained(held);
  else if (form == AS_TENSOR) {
    slot = (i64)new_handle(&gpu->session, 1, HANDLE(held)->bytes);
    download(gpu, HANDLE(slot)->data, held, HANDLE(held)->bytes);
  } else if (form == AS_BOXED_SCALAR) slot = copy_of(&gpu->session, ITEMS(held), element_bytes[element]);
  else scalar_to_slot(element, &(i64){form == AS_GPU_SCALAR ? read_scalar(gpu, element, held) : held}, &slot);
  return slot;
}

static void limit_depth(Gpu *gpu, int depth, int most) {
  CHECK_STACK(&gpu->session.runtime);
  if (depth < most) return;
  say(failing(gpu), "calls are nested more than %d deep", most);
  stop(&gpu->session, STATUS_FAILED);
}
