// The baseline's rules: a pure reducer over plain JSON.

const defaults = { quietMs: 5_000, maxWaitMs: 15_000, sessionTtlMs: 1_800_000, dedupeWindow: 200 };
const policy = { ...defaults, ...JSON.parse(process.env.LULL_POLICY) };

export function initialState(id) {
  return { id, seen: [], buffer: [], firstBufferedAt: null, lastMessageAt: 0, session: null };
}

/** Gives the next state, its effects, and any parts to send. */
export function reduce(state, event) {
  return { message, tick, withheld, sending, sent }[event.type](state, event);
}

function deadline(state) {
  return Math.min(state.lastMessageAt + policy.quietMs, state.firstBufferedAt + policy.maxWaitMs);
}

function message(state, { id, text, at }) {
  if (state.seen.includes(id)) {
    return [state, [{ type: "drop", conversationId: state.id, messageId: id, reason: "duplicate" }]];
  }
  const seen = state.seen.slice(1 - policy.dedupeWindow);
  seen.push(id);
  const live = state.session && at - state.session.lastActivityAt <= policy.sessionTtlMs;
  const next = {
    ...state,
    seen,
    sending: undefined, // The person has cut in.
    buffer: [...state.buffer, { id, text, at }],
    firstBufferedAt: state.firstBufferedAt ?? at,
    lastMessageAt: at,
    session: live
      ? { ...state.session, lastActivityAt: at }
      : { id: `${state.id}#${at}`, lastActivityAt: at, turns: 0 },
  };
  return [next, [{ type: "schedule", conversationId: state.id, at: deadline(next) }]];
}

function tick(state, { at }) {
  if (state.buffer.length === 0 || at < deadline(state)) return [state, []];
  const { session } = state;
  const turn = {
    type: "turn",
    conversationId: state.id,
    sessionId: session.id,
    messages: state.buffer,
    isNewSession: session.turns === 0,
  };
  const next = {
    ...state,
    buffer: [],
    firstBufferedAt: null,
    session: { ...session, turns: session.turns + 1 },
  };
  return [next, [turn]];
}

/** The person wrote while the agent was thinking, so the next turn has these messages again. */
function withheld(state, { messages }) {
  return [{ ...state, buffer: [...messages, ...state.buffer] }, []];
}

/** WhatsApp keeps no order, so the rest of a reply waits until its first part has gone out. */
function sending(state, { id, rest }) {
  return [state.buffer.length > 0 ? state : { ...state, sending: { id, rest } }, []];
}

function sent(state, { id }) {
  return state.sending?.id === id ? [{ ...state, sending: undefined }, [], state.sending.rest] : [state, []];
}
