// Who writes what, and when. Seeded, so that both sides and every run get the same traffic.

import { createHash } from "node:crypto";

export const QUIET_MS = 5_000;
export const MAX_WAIT_MS = 15_000;
export const DEDUPE_WINDOW = 200;

export class Traffic {
  #seed;
  #draws = 0;

  constructor(seed) {
    this.#seed = seed;
  }

  #bytes() {
    return createHash("sha512").update(`${this.#seed} ${this.#draws++}`).digest();
  }

  #letters(count) {
    return this.#bytes().toString("base64url").slice(0, count);
  }

  between(least, most) {
    return least + (this.#bytes().readUInt32LE() % (most - least + 1));
  }

  /** Text with no marks in it, which does not compress either. */
  words(length) {
    return `A${this.#letters(length - 2).replace(/[-_]/g, "0")}.`;
  }

  /** An id of 62 characters, like WhatsApp's, and a text of 40 on average. Neither compresses. */
  message(conversationId) {
    const messageId = `wamid.${this.#letters(56)}`;
    return { conversationId, messageId, text: this.#letters(this.between(2, 78)) };
  }

  /** The gaps inside a burst of 1 to 6 messages. */
  bursty() {
    return Array.from({ length: this.between(0, 5) }, () => this.between(200, 1_200));
  }

  /** The same, where two bursts in three are one message, and the others two or three about 9 s apart. */
  slow() {
    const length = this.between(1, 3) === 3 ? this.between(1, 2) : 0;
    return Array.from({ length }, () => this.between(3_000, 15_000));
  }

  /** A conversation's messages, each with its `offset` in milliseconds. A turn ends every burst. */
  conversation(number, pace, length, pause = () => QUIET_MS + 500) {
    const messages = [];
    let offset = 0;
    while (messages.length < length) {
      for (const gap of [...this[pace](), pause()]) {
        messages.push({ offset, ...this.message(conversationId(number)) });
        offset += gap;
      }
    }
    return messages.slice(0, length);
  }
}

export function conversationId(number) {
  return `whatsapp:+${12_025_550_000 + number}`;
}
