import { resolve } from "node:path";
import { BroadcastChannel } from "node:worker_threads";

type Topic = Readonly<{ channel: BroadcastChannel; listeners: Set<() => void> }>;

/**
 * Tells all threads which topics have changed. Each topic has its own channel, so that a commit wakes only the threads
 * that read or write its topics.
 */
export class Announcements {
  private readonly prefix: string;
  private readonly topics = new Map<string, Topic>();

  constructor(directory: string) {
    this.prefix = `freshet-log:${resolve(directory)}:`;
  }

  /** Gives the function that ends the listening. */
  listen(name: string, listener: () => void): () => void {
    const { listeners } = this.topic(name);
    const own = (): void => listener();
    listeners.add(own);
    return () => void listeners.delete(own);
  }

  announce(names: readonly string[]): void {
    for (const name of new Set(names)) {
      const { channel, listeners } = this.topic(name);
      channel.postMessage(null);
      for (const listener of listeners) listener();
    }
  }

  /** Call now and then, or the channels of dropped topics would pile up. */
  closeUnheard(): void {
    for (const [name, { channel, listeners }] of this.topics)
      if (listeners.size === 0 && this.topics.delete(name)) channel.close();
  }

  close(): void {
    for (const { channel } of this.topics.values()) channel.close();
    this.topics.clear();
  }

  private topic(name: string): Topic {
    const known = this.topics.get(name);
    if (known) return known;
    const topic: Topic = { channel: new BroadcastChannel(this.prefix + name), listeners: new Set() };
    topic.channel.onmessage = () => {
      for (const listener of topic.listeners) listener();
    };
    this.topics.set(name, topic);
    return topic;
  }
}
