// Sessions, calls, and the effects that a program asks for.
#include "pool.h"
#include "stack.h"
#include "tables.h"

static double seconds_now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void say_pieces(Session *session, const Effect *effect, Leaves leaves) {
  const Type *const *operand = effect->operands;
  Reading reading = {session, &session->of_effect, false};
  Block *earlier = session->heap.current;
  for (int position = 0; position < effect->piece_count; position++) {
    const Piece *piece = &effect->pieces[position];
    if (piece->text) {
      say_bytes(session, piece->text, (size_t)piece->length);
      continue;
    }
    const Type *type = *operand++;
    if (type->kind == TEXT) say_bytes(session, handle_of(&leaves, 0)->data, (size_t)handle_of(&leaves, 0)->bytes);
    else {
      void *value = zeroed(&reading, (i64)type->bytes);
      take(&reading, type, leaves, false, value);
      say_value(session, type, value, piece->precision);
    }
    leaves = skipping(leaves, strlen(type->leaves));
  }
  while (session->heap.current != earlier) heap_free(&session->heap, session->heap.current);
}

// A handle that the program owns.
static i64 copy_of(Session *session, const void *data, i64 bytes) {
  Handle *handle = new_handle(session, 1, bytes);
  if (bytes) memcpy(handle->data, data, (size_t)bytes);
  return (i64)handle;
}

// A line every few seconds, and one at the end.
static void report_progress(Session *session, i64 done, i64 total, const Handle *note) {
  enum { SECONDS_PER_LINE = 5 };
  double time = seconds_now();
  bool is_new = total != session->progress.total || done < session->progress.done;
  if (is_new) session->progress.shown_at = time;
  bool ends_now = done >= total && (is_new || session->progress.done < total);
  bool is_due = ends_now || (done < total && time - session->progress.shown_at >= SECONDS_PER_LINE);
  session->progress.done = done;
  session->progress.total = total;
  if (!is_due) return;
  session->progress.shown_at = time;
  double share = done >= total ? 1 : done <= 0 ? 0 : (double)done / (double)total;
  fprintf(stderr, "%d%%  %lld/%lld", (int)(100 * share), done, total);
  fprintf(stderr, "%s%.*s\n", note->bytes ? "  " : "", (int)note->bytes, note->data);
}

// Lent handles last until the call ends, so a load in a loop must give the same ones each time.
static void lend_file(Session *session, const Effect *effect, i64 size_count) {
  size_t size_bytes = (size_t)size_count * sizeof(i64), leaf_bytes = strlen(effect->file->type->leaves) * sizeof(i64);
  for (const Loan *loan = session->loans; loan; loan = loan->next) {
    if (loan->effect != effect || memcmp(loan->slots, session->frame, size_bytes)) continue;
    memcpy(session->frame, loan->slots + size_count, leaf_bytes);
    return;
  }
  Loan *loan = (Loan *)new_handle(session, lent_count, (i64)(sizeof(Loan) + size_bytes + leaf_bytes))->data;
  *loan = (Loan){session->loans, effect};
  memcpy(loan->slots, session->frame, size_bytes);
  Check check = {session, &session->of_effect, true};
  Part part = {effect->file->type, effect->contents, &(Path){0, effect->file->name, 0}};
  session->loading = effect;
  measure(&check, part);
  pass(&check, part, (Leaves){session->frame, 0, 0, 0}, false);
  session->loading = 0;
  memcpy(loan->slots + size_count, session->frame, leaf_bytes);
  session->loans = loan;
}

static i32 service_effect(Runtime *runtime, i32 number) {
  Session *session = (Session *)runtime;
  const Effect *effect = &session->kernels->effects[number];
  i64 *frame = session->frame;
  Leaves operands = {frame, 0, 0, 0};
  for (Sizes each = effect->sizes; *each >= 0; each++) {
    session->of_effect.value[*each] = (double)frame[operands.first++];
    session->of_effect.origin[*each] = 0;
  }
  Text *text = &session->text;
  text->length = 0;
  switch (effect->kind) {
  case DO_WRITE:
    say_pieces(session, effect, operands);
    if (text->length) fwrite(text->bytes, 1, text->length, stdout);
    break;
  case DO_FORMAT:
    say_pieces(session, effect, operands);
    frame[0] = copy_of(session, text->bytes, (i64)text->length);
    break;
  case DO_FAIL:
    say(session, "%s: ", effect->place);
    say_pieces(session, effect, operands);
    stop(session, STATUS_FAILED);
  case DO_REFUSE:
    say_pieces(session, effect, operands);
    stop(session, STATUS_BAD_ARGUMENT);
  case DO_PROGRESS:
    report_progress(session, *slot_of(&operands, 0), *slot_of(&operands, 1), handle_of(&operands, 2));
    break;
  case DO_LOAD:
    lend_file(session, effect, operands.first);
    break;
  case DO_CLOCK:
    *(f64 *)frame = seconds_now();
    break;
  case DO_ENCODE: {
    const Handle *source = handle_of(&operands, 0);
    frame[0] = source->bytes;
    frame[1] = copy_of(session, source->data, source->bytes);
    break;
  }
  case DO_DECODE: {
    i64 bytes = (i64)effect->operands[0]->shape[0]->value(session->of_effect.value);
    say_utf8(session, (const u8 *)handle_of(&operands, 0)->data, bytes);
    frame[0] = copy_of(session, text->bytes, (i64)text->length);
    break;
  }
  case DO_COMPARE: {
    const Handle *a = handle_of(&operands, 0), *b = handle_of(&operands, 1);
    frame[0] = a->bytes == b->bytes && memcmp(a->data, b->data, (size_t)a->bytes) == 0;
    break;
  }
  }
  return 0;
}

static pointer service_allocate(Runtime *runtime, i64 bytes) {
  return (pointer)heap_allocate(&((Session *)runtime)->heap, bytes);
}

static void service_free(Runtime *runtime, pointer block) { heap_free(&((Session *)runtime)->heap, (Block *)block); }

static void service_overflow(Runtime *runtime) {
  Session *session = (Session *)runtime;
  session->text.length = 0;
  say(session, "%s: the recursion is too deep for the stack", session->function->place);
  stop(session, STATUS_FAILED);
}

static long usable_cores(void) {
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return sysconf(_SC_NPROCESSORS_ONLN);
}

static Session *open_session(int threads) {
  Session *session = threads < 0 ? 0 : calloc(1, sizeof *session);
  if (!session) return 0;
  size workers = threads ? threads : usable_cores();
  session->runtime = (Runtime){
      .allocate = service_allocate,
      .free = service_free,
      .effect = service_effect,
      .launch = pool_launch,
      .workers = workers < 1 ? 1 : workers > MAX_WORKERS ? MAX_WORKERS : workers,
      .overflow = service_overflow,
  };
  session->error = "";
  heap_open(&session->heap);
  return session;
}

static void close_session(Session *session) {
  if (!session) return;
  heap_trim(&session->heap);
  free(session->text.bytes);
  free(session);
}

static const char *session_error(const Session *session) { return session ? session->error : "the session is NULL"; }

static NOINLINE void run_call(Session *session, const void *const *arguments, void *result) {
  const Function *function = session->function;
  Reading reading = {session, &session->of_entry, false};
  if (function->result) insist_on_pointer(session, result, &(Path){0, "result", 0}, "is NULL");
  session->frame = (i64 *)zeroed(&reading, (session->kernels->frame_slots + 1) * (i64)sizeof(i64));
  accept_arguments(session, arguments);
  // Every failure is an effect, which does not come back.
  session->kernels->entry(&session->runtime, (pointer)session->frame);
  if (!function->result) return;
  session->result = zeroed(&reading, (i64)function->result->bytes);
  reading.outlives_call = true;
  take(&reading, function->result, (Leaves){session->frame, 0, 0, 0}, false, session->result);
  memcpy(result, session->result, function->result->bytes);
}

static NOINLINE void try_call(Session *session, const void *const *arguments, void *result) {
  if (!_setjmp(session->call_start)) run_call(session, arguments, result);
}

static int call_function(Session *session, const Function *function, const Kernels *kernels,
                         const void *const *arguments, void *result) {
  // Finding it may mean reading a file.
  static _Thread_local pointer own_stack_limit;
  int status = !session ? STATUS_BAD_ARGUMENT : atomic_flag_test_and_set(&session->is_busy) ? STATUS_BUSY : STATUS_OK;
  if (status == STATUS_OK) {
    if (!own_stack_limit) own_stack_limit = stack_limit();
    session->runtime.stack_limit = own_stack_limit;
    session->function = function;
    session->kernels = kernels;
    session->loading = 0;
    session->loans = 0;
    session->result = 0;
    session->text.length = 0;
    session->error = "";
    session->status = STATUS_OK;
    try_call(session, arguments, result);
    status = session->status;
    if (status != STATUS_OK) free_result(function, session->result);
    heap_end_call(&session->heap);
    atomic_flag_clear(&session->is_busy);
  }
  if (status != STATUS_OK && result) memset(result, 0, function->result->bytes);
  return status;
}
