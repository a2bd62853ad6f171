// The tables that describe a program to the code below, and the state of a session.
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "heap.h"

// Sizes are numbered. Their values are doubles, which cannot wrap, and NaN until they are known. A list ends with -1.
typedef const int *Sizes;

typedef struct {
  const char *text;
  double (*value)(const double *sizes);
  Sizes mentions;
  const char *linear; // For each size that it mentions, 'y' if it is linear in that one.
  bool is_plain;      // It is one size and nothing else.
} Dim;

static double dim_div(double a, double b) { return b == 0 ? 0 : floored(a / b); }
static double dim_mod(double a, double b) { return a - b * dim_div(a, b); }
static double dim_min(double a, double b) { return a < b ? a : b; }
static double dim_max(double a, double b) { return a < b ? b : a; }

typedef enum { OF_BOOL, OF_U8, OF_I16, OF_I32, OF_I64, OF_F16, OF_BF16, OF_F32, OF_F64 } Element;
static const int element_bytes[] = {1, 1, 2, 4, 8, 2, 2, 4, 8};
static const char *const element_names[] = {"bool", "u8", "i16", "i32", "i64", "f16", "bf16", "f32", "f64"};

typedef struct Type Type;

typedef struct {
  const char *name;
  const Type *type;
  size_t offset;
  const Dim *defines; // The size that an integer parameter gives.
} Field;

// A layout of src/abi/layout.ts, and how its values lie in the structs of the header.
struct Type {
  enum { TENSOR, TEXT, RECORD, TUPLE, ARRAY, SIZED } kind;
  const char *text;
  size_t bytes;
  const char *leaves; // For each, 's' if its slot holds a scalar, and 'h' if a handle.
  Element element;
  int count; // Of axes, of fields, or of the sizes that a value decides.
  const Dim *const *shape;
  const Dim *bound, *length;
  const Field *fields;
  const Type *inner;
  Sizes own;
};

// What every tensor and every array of the header starts with.
typedef struct __attribute__((may_alias)) {
  const void *data;
  i64 shape[];
} TensorView;

typedef struct __attribute__((may_alias)) {
  const char *items;
  i64 length;
} ArrayView;

// Literal text, or without any the next operand. A negative precision asks for the shortest digits.
typedef struct {
  const char *text;
  int length, precision;
} Piece;

typedef struct {
  enum {
    DO_WRITE, DO_FORMAT, DO_FAIL, DO_REFUSE, DO_PROGRESS, DO_LOAD, DO_CLOCK, DO_ENCODE, DO_DECODE, DO_COMPARE
  } kind;
  const char *place;
  Sizes sizes;
  int piece_count;
  const Piece *pieces;
  const Type *const *operands;
  // A file is read when the program is built. This is what it held, under its name.
  const Field *file;
  const void *contents;
} Effect;

typedef struct {
  const Dim *left, *right;
  const char *holds_if; // Some of '<', '=' and '>'.
  const char *text;
} Requirement;

typedef struct {
  Entry entry;
  const Effect *effects;
  int frame_slots;
} Kernels;

typedef struct {
  const char *name, *place;
  Sizes sizes;
  int passed_sizes; // So many of them go into the frame.
  int parameter_count, requirement_count;
  const Field *parameters;
  const Requirement *requirements;
  const Type *result;
} Function;

typedef struct {
  char *bytes;
  size_t length, capacity;
} Text;

typedef struct {
  double value[SIZE_COUNT];
  const char *origin[SIZE_COUNT]; // The parameter that gave each.
} Known;

// What a load has given in this call.
typedef struct Loan {
  const struct Loan *next;
  const Effect *effect;
  i64 slots[]; // The sizes that it was asked with, then the leaves.
} Loan;

enum { STATUS_OK, STATUS_BAD_ARGUMENT, STATUS_FAILED, STATUS_BUSY };

typedef struct {
  Runtime runtime; // First, so that a service can find the rest.
  Heap heap;
  atomic_flag is_busy;
  const Function *function;
  const Kernels *kernels;
  const Effect *loading;
  const Loan *loans;
  i64 *frame;
  char *result; // While it is being copied out.
  Known of_entry, of_effect;
  Text text; // What is being printed. After a failure, its message.
  const char *error;
  struct {
    i64 done, total;
    double shown_at;
  } progress;
  int status;
  jmp_buf call_start;
} Session;

// Abandons the call, with the session's text as its message. Its blocks are on the heap's list, so nothing unwinds.
__attribute__((noreturn)) static void stop(Session *session, int status) {
  session->status = status;
  session->error = session->text.length ? session->text.bytes : "out of memory";
  _longjmp(session->call_start, 1);
}

static void *granted(Session *session, void *memory) {
  if (memory) return memory;
  session->text.length = 0;
  stop(session, STATUS_FAILED);
}

// A handle of src/abi/memory.ts.
typedef struct __attribute__((may_alias)) {
  i64 count;
  char *data;
  i64 bytes, holds_handles, capacity;
} Handle;

static const i64 lent_count = 1ll << 40;

// It has room for its data, and lasts until the end of the call unless the program frees it.
static Handle *new_handle(Session *session, i64 count, i64 bytes) {
  Handle *handle = granted(session, heap_allocate(&session->heap, (i64)sizeof(Block) + bytes));
  *handle = (Handle){count, (char *)handle + sizeof(Block), bytes, 0, bytes};
  return handle;
}

// The program only reads these bytes, where they lie.
static i64 lend(Session *session, const void *data, i64 bytes) {
  Handle *handle = new_handle(session, lent_count, 0);
  if (bytes) *handle = (Handle){lent_count, (char *)data, bytes, 0, bytes};
  return (i64)handle;
}

// Where the leaves of a value are: in the frame, or in one row of the sequences that hold an array.
typedef struct Leaves {
  i64 *frame;
  const struct Leaves *columns;
  i64 first, row;
} Leaves;

static i64 *slot_of(const Leaves *leaves, i64 leaf) {
  if (leaves->frame) return leaves->frame + leaves->first + leaf;
  return (i64 *)((Handle *)*slot_of(leaves->columns, leaves->first + leaf))->data + leaves->row;
}

static Handle *handle_of(const Leaves *leaves, i64 leaf) { return (Handle *)*slot_of(leaves, leaf); }

static Leaves skipping(Leaves leaves, size_t count) {
  leaves.first += (i64)count;
  return leaves;
}
