import { emitKeypressEvents, type Key } from "node:readline";
import type { ReadStream, WriteStream } from "node:tty";

/** A key such as `ctrl-a` or `alt-left`, or, named `text`, what was typed or pasted. */
export type Keystroke = Readonly<{ name: string; text: string }>;

const MARK_PASTES = "\x1b[?2004h";
const STOP_MARKING_PASTES = "\x1b[?2004l";

function keystrokeOf({ name, ctrl, meta, sequence = "" }: Key): Keystroke {
  if (!ctrl && !meta && /^\P{Cc}+$/u.test(sequence)) return { name: "text", text: sequence };
  const modifier = ctrl ? "ctrl-" : meta && name !== "escape" ? "alt-" : "";
  return { name: modifier + (name === "enter" ? "return" : name), text: "" };
}

/** The terminal in raw mode. Keys wait in line, so that nothing typed during a query is lost. */
export class Keyboard {
  /** While set, Ctrl-C calls it at once and drops the waiting keys. */
  onInterrupt: (() => void) | undefined;
  private waiting: Keystroke[] = [];
  private pasted: string | undefined;
  private isClosed = false;
  private wake: (() => void) | undefined;

  constructor(
    private readonly input: ReadStream,
    private readonly output: WriteStream,
  ) {
    emitKeypressEvents(input);
    input.on("keypress", this.onKey).on("end", this.onEnd).on("error", this.onEnd).resume();
    this.setRaw(true);
  }

  get hasWaitingKeys(): boolean {
    return this.waiting.length > 0;
  }

  /** Undefined once the terminal is gone. */
  async next(): Promise<Keystroke | undefined> {
    while (!this.hasWaitingKeys && !this.isClosed) {
      await new Promise<void>((resolve) => {
        this.wake = resolve;
      });
    }
    return this.waiting.shift();
  }

  /** Hands the terminal back to the user's shell until the job is resumed. */
  suspend(): void {
    this.setRaw(false);
    process.kill(process.pid, "SIGTSTP");
    this.setRaw(true);
  }

  close(): void {
    if (!this.isClosed) this.setRaw(false);
    this.input.off("keypress", this.onKey).pause();
  }

  private setRaw(isRaw: boolean): void {
    this.input.setRawMode(isRaw);
    this.output.write(isRaw ? MARK_PASTES : STOP_MARKING_PASTES);
  }

  private readonly onEnd = (): void => {
    this.isClosed = true;
    this.onInterrupt?.();
    this.wake?.();
  };

  private readonly onKey = (_: unknown, key: Key): void => {
    if (key.name === "paste-start") this.pasted = "";
    else if (key.name === "paste-end") {
      this.waiting.push({ name: "text", text: (this.pasted ?? "").replace(/\r\n?/g, "\n") });
      this.pasted = undefined;
    } else if (this.pasted !== undefined) this.pasted += key.sequence;
    else if (key.ctrl && key.name === "c" && this.onInterrupt) {
      this.waiting = [];
      this.onInterrupt();
    } else this.waiting.push(keystrokeOf(key));
    this.wake?.();
  };
}
