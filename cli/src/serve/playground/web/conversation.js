// One conversation, through lull's API.

/** Longer than lull itself allows a request. */
const GIVE_UP_MS = 20_000;

/** lull gave no answer, or has a passing fault. */
export class Unreachable extends Error {}
/** The token is not the control token. */
export class Unauthorized extends Error {}

export class Conversation {
  id = `playground:${crypto.getRandomValues(new Uint32Array(2)).join("-")}`;
  #headers;
  #ended = new AbortController();
  #lastInput = Promise.resolve();
  #run;
  #next = 0;

  constructor(token) {
    this.#headers = { authorization: `Bearer ${token}` };
  }

  /** Sends an input once those before it have been answered, and gives its status. */
  async post(type, fields = {}) {
    const body = JSON.stringify({ conversationId: this.id, ...fields });
    const answer = this.#lastInput.then(() => this.#fetch(`v1/${type}`, { method: "POST", body }));
    this.#lastInput = answer.catch(() => {});
    return (await answer).status;
  }

  /** The same, and again for as long as lull is away. */
  async insist(type, fields) {
    for (;;) {
      try {
        return await this.post(type, fields);
      } catch (error) {
        if (!(error instanceof Unreachable)) throw error;
        await this.sleep(0.5);
      }
    }
  }

  /** What has happened since the last look, and a view that is no older. */
  async look() {
    const { run, hasAgent, events, next } = await this.#events(this.#next);
    const restarted = run !== (this.#run ?? run);
    // A new process counts from the start.
    const news = restarted ? await this.#events(0) : { events, next };
    const view = await this.view();
    [this.#run, this.#next] = [run, news.next];
    return { events: news.events, view, restarted, hasAgent };
  }

  view() {
    return this.#fetch(`v1/conversation?id=${this.id}`);
  }

  async sleep(seconds) {
    await new Promise((resolve) => setTimeout(resolve, seconds * 1000));
    this.#ended.signal.throwIfAborted();
  }

  /** Erases the conversation. Whatever is under way in it ends in an AbortError. */
  end() {
    this.#ended.abort();
    const body = JSON.stringify({ conversationId: this.id });
    // Should this fail, the policy's short retention does the same.
    fetch("v1/forget", { method: "POST", headers: this.#headers, body, keepalive: true }).catch(() => {});
  }

  #events(from) {
    return this.#fetch(`playground/events?id=${this.id}&from=${from}`);
  }

  async #fetch(path, options) {
    const signal = AbortSignal.any([this.#ended.signal, AbortSignal.timeout(GIVE_UP_MS)]);
    let response, answer;
    try {
      response = await fetch(path, { ...options, headers: this.#headers, signal });
      answer = await response.json();
    } catch (cause) {
      this.#ended.signal.throwIfAborted();
      throw new Unreachable("lull did not answer.", { cause });
    }
    this.#ended.signal.throwIfAborted();
    if (response.ok) return answer;
    const Fault = [401, 403].includes(response.status) ? Unauthorized : response.status >= 500 ? Unreachable : Error;
    throw new Fault(answer.error?.message);
  }
}
