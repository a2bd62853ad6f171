// MPI's world communicator. Every operation is started and then polled, because MPI's own waiting spins: with more
// processes than cores, it takes the core from the very process that it waits for.
import type { Elements } from "../base/dtype.ts";
import { RuntimeError } from "../runtime/error.ts";
import type { Summable } from "../runtime/world.ts";
import type { CallName, Constant, Handle, Library } from "./library.ts";

/** Counts are `int`s, and MPI allocates as much again as a message holds. */
const mostBytes = 2 ** 26;
const threadFunneled = 1;
const mostTextBytes = 8192;
const closingPauseMilliseconds = 100;
const longestClosingSeconds = 60;

/**
 * In milliseconds. A wait spins this long, and then sleeps for a small share of the time that has passed. To yield the
 * core instead would put this process behind every other that wants it, for a whole time slice at each step.
 */
const longestSpin = 0.1;
const napShare = 1 / 32;
/** Data move only while they are polled for, so a transfer hardly sleeps. */
const longestNaps = { arrival: 4, transfer: 0.01 };
/** A poll that takes longer than this has moved data, so more are likely to follow at once. */
const longestIdlePoll = 0.02;

const never = new Int32Array(new SharedArrayBuffer(4));

export const sleep = (milliseconds: number): void => void Atomics.wait(never, 0, 0, milliseconds);

function* piecesOf(elements: Elements): Generator<Elements> {
  const step = mostBytes / elements.BYTES_PER_ELEMENT;
  for (let start = 0; start < elements.length; start += step) yield elements.subarray(start, start + step);
}

export class Channel {
  readonly count: number;
  readonly index: number;
  readonly version: string;
  private readonly world: Handle;
  private readonly request = new BigInt64Array(new ArrayBuffer(8));
  private readonly answer = new Int32Array(new ArrayBuffer(4));

  /** An alarm ends the process if the others have not come in so many seconds: not every launcher notices one that died first. */
  constructor(
    private readonly library: Library,
    patience: number,
  ) {
    this.world = library.constant("world");
    this.version = this.text("Get_library_version")
      .split(/[\n,]/)[0]
      .replace(/\s*Version:\s*/, " ");
    this.within(patience, () => this.call("Init_thread", null, null, threadFunneled, this.answer));
    this.call("Comm_set_errhandler", this.world, library.constant("errorsReturn"));
    [this.count, this.index] = (["Comm_size", "Comm_rank"] as const).map((name) => {
      this.call(name, this.world, this.answer);
      return this.answer[0];
    });
  }

  /** The greatest of each element, in place, once all have come. False if that takes more than `patience` milliseconds. */
  greatest(elements: Int32Array, patience = Infinity): boolean {
    this.startReducing(elements, "i32", "max");
    return this.wait("arrival", patience);
  }

  sum(elements: Summable): void {
    const type = elements instanceof Float32Array ? "f32" : elements instanceof Float64Array ? "f64" : "i64";
    for (const piece of piecesOf(elements)) {
      this.startReducing(piece, type, "sum");
      this.wait("transfer");
    }
  }

  broadcast(bytes: Uint8Array, root: number): void {
    const { library, world, request } = this;
    for (const piece of piecesOf(bytes)) {
      this.call("Ibcast", library.addressOf(piece), piece.length, library.constant("byte"), root, world, request);
      this.wait("transfer");
    }
  }

  /** As `broadcast`, when only the root knows how many bytes there are. */
  announce(bytes: Uint8Array, root: number): Uint8Array {
    const length = Float64Array.of(bytes.length);
    this.broadcast(new Uint8Array(length.buffer), root);
    const received = this.index === root ? bytes : new Uint8Array(length[0]);
    this.broadcast(received, root);
    return received;
  }

  /** Every process' text, in order. */
  gather(text: string): string[] {
    const { library, world, request } = this;
    const longest = Int32Array.of(Buffer.byteLength(text));
    this.greatest(longest);
    const [room, byte] = [longest[0], library.constant("byte")];
    const all = Buffer.alloc(room * this.count, " ");
    all.write(text, room * this.index);
    this.call("Iallgather", library.inPlace, 0, byte, library.addressOf(all), room, byte, world, request);
    this.wait("transfer");
    return Array.from({ length: this.count }, (_, k) => all.toString("utf8", k * room, (k + 1) * room).trimEnd());
  }

  /**
   * Over UCX, each process that closes needs an answer from the others, and older MPICHs stop answering once they have
   * theirs. So none may be polling still when the first starts. Should closing hang even so, an alarm ends the process.
   */
  close(): void {
    this.sum(new Float64Array(1));
    sleep(closingPauseMilliseconds);
    this.within(longestClosingSeconds, () => this.library.call("Finalize"));
  }

  /** Has the launcher end every process. */
  abort(status: number): void {
    this.library.call("Abort", this.world, status);
  }

  /** For the calls that cannot be polled. */
  private within(seconds: number, call: () => void): void {
    this.library.setAlarm(seconds);
    call();
    this.library.setAlarm(0);
  }

  private startReducing(elements: Elements, type: Constant, operation: Constant): void {
    const { library, world, request } = this;
    const handles = [library.constant(type), library.constant(operation), world];
    this.call("Iallreduce", library.inPlace, library.addressOf(elements), elements.length, ...handles, request);
  }

  private wait(awaited: keyof typeof longestNaps, patience = Infinity): boolean {
    const start = performance.now();
    for (let [now, lastActive] = [start, start]; now - start <= patience; ) {
      this.call("Test", this.request, this.answer, this.library.statusIgnore);
      if (this.answer[0] !== 0) return true;
      const polled = performance.now();
      if (awaited === "transfer" && polled - now > longestIdlePoll) lastActive = polled;
      const idle = polled - lastActive;
      if (idle > longestSpin) sleep(Math.min(idle * napShare, longestNaps[awaited]));
      now = performance.now();
    }
    return false;
  }

  private text(name: CallName, ...values: number[]): string {
    const bytes = Buffer.alloc(mostTextBytes);
    this.library.call(name, ...values, bytes, this.answer);
    return bytes.toString("utf8", 0, bytes.indexOf(0));
  }

  private call(...call: Parameters<Library["call"]>): void {
    const code = this.library.call(...call);
    if (code === 0) return;
    const notes = [`note: MPI_${call[0]} says: ${this.text("Error_string", code).trim().split("\n").at(-1)}`];
    throw new ChannelError("the connection to another process has failed", undefined, { notes });
  }
}

/** After one, nothing more can be sent. */
export class ChannelError extends RuntimeError {}
