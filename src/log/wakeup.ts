/** Lets one loop sleep until something happens. A notice that comes before the wait is not lost. */
export class Wakeup {
  private noticed = false;
  private resume: (() => void) | undefined;

  readonly notify = (): void => {
    this.noticed = true;
    this.resume?.();
  };

  async wait(timeoutMs = Number.POSITIVE_INFINITY): Promise<void> {
    if (!this.noticed) {
      const timer = Number.isFinite(timeoutMs) ? setTimeout(this.notify, timeoutMs) : undefined;
      await new Promise<void>((resolve) => {
        this.resume = resolve;
      });
      clearTimeout(timer);
      this.resume = undefined;
    }
    this.noticed = false;
  }
}
