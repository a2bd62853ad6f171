// Checks the caller's structs against their types, infers the sizes, and lends the data to the program: what
// src/runtime/entry/arguments.ts does, with the same messages.
#include "tables.h"

static const double greatest_size = 0x1p53 - 1;

// The part of an argument that is being read: a field by its name, or else an item by its position.
typedef struct Path {
  const struct Path *outer;
  const char *name;
  i64 position;
} Path;

typedef struct {
  Session *session;
  Known *known;
  bool takes_arithmetic; // Plain sizes go first, so that the blame for a misfit falls on the arithmetic that uses them.
} Check;

typedef struct {
  const Type *type;
  const void *value;
  const Path *path;
} Part;

static bool is_known(const Known *known, int size_number) { return !__builtin_isnan(known->value[size_number]); }

static void forget(Known *known, Sizes sizes) {
  for (; *sizes >= 0; sizes++) known->value[*sizes] = __builtin_nan("");
}

static int count_known(const Known *known, Sizes sizes) {
  int count = 0;
  for (; *sizes >= 0; sizes++) count += is_known(known, *sizes);
  return count;
}

static void say_path(Session *session, const Path *path) {
  if (path->outer) say_path(session, path->outer);
  if (path->name) say(session, "%s%s", path->outer ? "." : "", path->name);
  else say(session, "[%lld]", path->position);
}

static void say_subject(Session *session, const Path *path) {
  if (session->loading) say(session, "%s: cannot load `", session->loading->place);
  else say(session, "argument `");
  say_path(session, path);
  if (session->loading) say(session, "`: it");
  else say(session, "` of `%s`", session->function->name);
}

static void say_misfit(Session *session, Part part, const char *expected) {
  const Type *type = part.type;
  say_subject(session, part.path);
  if (type->kind == ARRAY) say(session, " is an array of %lld", ((const ArrayView *)part.value)->length);
  else if (type->count == 0) say(session, " is %lld", integer_at(type->element, part.value, 0));
  else {
    say(session, " is %s[", element_names[type->element]);
    for (int axis = 0; axis < type->count; axis++) {
      say(session, "%s%lld", axis ? ", " : "", ((const TensorView *)part.value)->shape[axis]);
    }
    say(session, "]");
  }
  say(session, ", but it must be %s", expected);
}

static bool is_among(Sizes sizes, int size_number) {
  while (*sizes >= 0 && *sizes != size_number) sizes++;
  return *sizes >= 0;
}

// Such as ", where K = 3 (from `a`)". The second dimension may be absent.
static void say_context(const Check *check, const Dim *first, const Dim *second) {
  const char *joint = ", where";
  for (int side = 0; side < (second ? 2 : 1); side++) {
    for (Sizes each = (side ? second : first)->mentions; *each >= 0; each++) {
      if (!is_known(check->known, *each) || (side && is_among(first->mentions, *each))) continue;
      say(check->session, "%s %s = %.0f", joint, size_names[*each], check->known->value[*each]);
      if (check->known->origin[*each]) say(check->session, " (from `%s`)", check->known->origin[*each]);
      joint = " and";
    }
  }
}

__attribute__((noreturn)) static void refuse(Session *session) {
  stop(session, session->loading ? STATUS_FAILED : STATUS_BAD_ARGUMENT);
}

static void insist_on_pointer(Session *session, const void *address, const Path *path, const char *what) {
  if (address) return;
  say_subject(session, path);
  say(session, " %s", what);
  refuse(session);
}

static void learn(Check *check, int size_number, double value, const Path *path) {
  while (path->outer) path = path->outer;
  check->known->value[size_number] = value;
  check->known->origin[size_number] = path->name;
}

// Compares an extent with its dimension, or solves it for its one unknown, or leaves it until more is known.
static void match(Check *check, Part part, const Dim *dim, i64 extent, const char *expected) {
  double *sizes = check->known->value;
  int unknown = -1;
  for (int position = 0; dim->mentions[position] >= 0; position++) {
    if (is_known(check->known, dim->mentions[position])) continue;
    if (unknown >= 0 || dim->linear[position] != 'y' || !(dim->is_plain || check->takes_arithmetic)) return;
    unknown = dim->mentions[position];
  }
  if (unknown < 0 && dim->value(sizes) == (double)extent) return;
  if (unknown >= 0) {
    sizes[unknown] = 0;
    double offset = dim->value(sizes);
    sizes[unknown] = 1;
    double slope = dim->value(sizes) - offset, value = ((double)extent - offset) / slope + 0;
    sizes[unknown] = __builtin_nan("");
    if (slope == 0) return;
    if (value >= 0 && value == floored(value)) {
      learn(check, unknown, value, part.path);
      return;
    }
  }
  say_misfit(check->session, part, expected);
  say_context(check, dim, 0);
  if (unknown >= 0) say(check->session, ": no size %s gives %lld", size_names[unknown], extent);
  refuse(check->session);
}

static i64 count_elements(const Type *type, const void *value) {
  u64 count = 1;
  for (int axis = 0; axis < type->count; axis++) count *= (u64)((const TensorView *)value)->shape[axis];
  return (i64)count;
}

static Part field_of(Part whole, int position, Path *path) {
  const Field *field = &whole.type->fields[position];
  *path = (Path){whole.path, field->name, position};
  return (Part){field->type, (const char *)whole.value + field->offset, path};
}

static Part item_of(Part whole, i64 position, Path *path) {
  *path = (Path){whole.path, 0, position};
  const char *items = ((const ArrayView *)whole.value)->items;
  return (Part){whole.type->inner, items + (size_t)position * whole.type->inner->bytes, path};
}

static void measure(Check *check, Part part);

static void measure_tensor(Check *check, Part part) {
  const TensorView *tensor = part.value;
  double count = 1;
  for (int axis = 0; axis < part.type->count; axis++) {
    double extent = (double)tensor->shape[axis];
    count *= extent;
    if (extent < 0 || extent > greatest_size || count > greatest_size) {
      say_misfit(check->session, part, "of sizes from 0 to 2^53, with no more elements than that");
      refuse(check->session);
    }
  }
  for (int axis = 0; axis < part.type->count; axis++) {
    match(check, part, part.type->shape[axis], tensor->shape[axis], part.type->text);
  }
  if (count > 0) insist_on_pointer(check->session, tensor->data, part.path, "has elements, but its data is NULL");
}

// Each value decides these sizes anew.
static void measure_sized(Check *check, Part part) {
  Check inner = {check->session, check->known, false};
  Sizes own = part.type->own;
  forget(check->known, own);
  for (int before = -1; before < count_known(check->known, own); inner.takes_arithmetic = true) {
    if (inner.takes_arithmetic) before = count_known(check->known, own);
    measure(&inner, (Part){part.type->inner, part.value, part.path});
  }
}

static void measure(Check *check, Part part) {
  const Type *type = part.type;
  Path path;
  switch (type->kind) {
  case TENSOR:
    if (type->count) measure_tensor(check, part);
    break;
  case TEXT:
    insist_on_pointer(check->session, *(const char *const *)part.value, part.path, "is NULL, but it must be a string");
    break;
  case RECORD:
  case TUPLE:
    for (int position = 0; position < type->count; position++) measure(check, field_of(part, position, &path));
    break;
  case ARRAY: {
    const ArrayView *array = part.value;
    if (array->length < 0 || (double)array->length > greatest_size) {
      say_misfit(check->session, part, "of a length from 0 to 2^53");
      refuse(check->session);
    }
    if (type->length) match(check, part, type->length, array->length, type->text);
    if (array->length) insist_on_pointer(check->session, array->items, part.path, "has NULL for its items");
    for (i64 position = 0; position < array->length; position++) measure(check, item_of(part, position, &path));
    break;
  }
  case SIZED:
    measure_sized(check, part);
    break;
  }
}

// Marks a size that only bounds indices. It is one more than the greatest of them.
static const char from_indices[] = "its indices";

static void check_indices(Check *check, Part part, const i64 *indices, i64 count) {
  const Dim *bound = part.type->bound;
  double limit = bound->value(check->known->value);
  bool grows = bound->is_plain && check->known->origin[*bound->mentions] == from_indices;
  for (i64 position = 0; position < count; position++) {
    double next = (double)indices[position] + 1;
    if (grows && next > limit && next <= greatest_size) limit = check->known->value[*bound->mentions] = next;
    if (indices[position] >= 0 && next <= limit) continue;
    say_subject(check->session, part.path);
    say(check->session, " holds %lld", indices[position]);
    if (part.type->count) say(check->session, " at position %lld", position);
    say(check->session, ", but an index<%s> lies in 0..%.0f", bound->text, limit);
    refuse(check->session);
  }
}

// Takes a part that has been measured. In a box, even a scalar has a handle.
static void pass(Check *check, Part part, Leaves leaves, bool is_boxed) {
  Session *session = check->session;
  const Type *type = part.type;
  Path path;
  switch (type->kind) {
  case TENSOR: {
    const void *data = type->count ? ((const TensorView *)part.value)->data : part.value;
    i64 count = count_elements(type, part.value);
    if (type->bound) check_indices(check, part, data, count);
    if (type->count || is_boxed) *slot_of(&leaves, 0) = lend(session, data, count * element_bytes[type->element]);
    else scalar_to_slot(type->element, data, slot_of(&leaves, 0));
    break;
  }
  case TEXT: {
    const char *text = *(const char *const *)part.value;
    *slot_of(&leaves, 0) = lend(session, text, (i64)strlen(text));
    break;
  }
  case RECORD:
  case TUPLE:
    for (int position = 0; position < type->count; position++) {
      pass(check, field_of(part, position, &path), leaves, is_boxed);
      leaves = skipping(leaves, strlen(type->fields[position].type->leaves));
    }
    break;
  case ARRAY: {
    i64 length = ((const ArrayView *)part.value)->length;
    for (int column = 0; type->inner->leaves[column]; column++) {
      Handle *sequence = new_handle(session, lent_count, length * (i64)sizeof(i64));
      sequence->holds_handles = type->inner->leaves[column] == 'h';
      *slot_of(&leaves, column) = (i64)sequence;
    }
    for (i64 row = 0; row < length; row++) pass(check, item_of(part, row, &path), (Leaves){0, &leaves, 0, row}, false);
    break;
  }
  case SIZED:
    measure_sized(check, part);
    for (Sizes own = type->own; *own >= 0; own++) {
      if (is_known(check->known, *own)) continue;
      check->known->value[*own] = 0;
      check->known->origin[*own] = from_indices;
    }
    pass(check, (Part){type->inner, part.value, part.path}, skipping(leaves, (size_t)type->count), true);
    for (int position = 0; position < type->count; position++) {
      i64 *slot = slot_of(&leaves, position);
      if (is_boxed) {
        Handle *box = new_handle(session, lent_count, sizeof(i64));
        *slot = (i64)box;
        slot = (i64 *)box->data;
      }
      *slot = (i64)check->known->value[type->own[position]];
    }
    break;
  }
}

static void measure_parameter(Check *check, const Field *parameter, const void *value) {
  Path path = {0, parameter->name, 0};
  Part part = {parameter->type, value, &path};
  insist_on_pointer(check->session, value, &path, "is NULL");
  measure(check, part);
  if (!parameter->defines) return;
  int size_number = *parameter->defines->mentions;
  double given = (double)integer_at(part.type->element, value, 0);
  if (given > greatest_size || given < (size_is_signed[size_number] ? -greatest_size : 0)) {
    say_misfit(check->session, part, "a size: a whole number from ");
    say(check->session, "%s to 2^53", size_is_signed[size_number] ? "-2^53" : "0");
    refuse(check->session);
  }
  if (is_known(check->known, size_number)) match(check, part, parameter->defines, (i64)given, parameter->defines->text);
  else learn(check, size_number, given, &path);
}

// Fills the frame.
static void accept_arguments(Session *session, const void *const *arguments) {
  const Function *function = session->function;
  Check check = {session, &session->of_entry, false};
  forget(check.known, function->sizes);
  for (int before = -1; before < count_known(check.known, function->sizes); check.takes_arithmetic = true) {
    if (check.takes_arithmetic) before = count_known(check.known, function->sizes);
    for (int each = 0; each < function->parameter_count; each++) {
      measure_parameter(&check, &function->parameters[each], arguments[each]);
    }
  }
  for (Sizes each = function->sizes; *each >= 0; each++) {
    if (is_known(check.known, *each)) continue;
    const char *name = size_names[*each];
    say(session, "the arguments of `%s` do not determine %s: ", function->name, name);
    say(session, "build it with `--param %s=...`", name);
    refuse(session);
  }
  for (int each = 0; each < function->requirement_count; each++) {
    const Requirement *requirement = &function->requirements[each];
    double left = requirement->left->value(check.known->value), right = requirement->right->value(check.known->value);
    if (strchr(requirement->holds_if, left < right ? '<' : left > right ? '>' : '=')) continue;
    say(session, "`%s` requires `%s`, which does not hold", function->name, requirement->text);
    say_context(&check, requirement->left, requirement->right);
    refuse(session);
  }
  for (int each = 0; each < function->passed_sizes; each++) {
    session->frame[each] = (i64)check.known->value[function->sizes[each]];
  }
  Leaves leaves = {session->frame, 0, function->passed_sizes, 0};
  for (int each = 0; each < function->parameter_count; each++) {
    const Field *parameter = &function->parameters[each];
    pass(&check, (Part){parameter->type, arguments[each], &(Path){0, parameter->name, 0}}, leaves, false);
    leaves = skipping(leaves, strlen(parameter->type->leaves));
  }
}
