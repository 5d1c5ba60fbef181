// The server's live events. EventSource cannot send the key, so the stream is read with fetch.
import { send } from "./api.js";

/** Fires `ready` on each connection, `lost` when it breaks, and the server's events with their data as `detail`. */
export const stream = new EventTarget();

const RETRY_MS = [500, 1000, 2000, 4000];
let lastId = null;
let current = null;

export function disconnect() {
  current?.abort();
}

export async function connect() {
  disconnect();
  const { signal } = (current = new AbortController());
  for (let failures = 0; !signal.aborted; failures += 1) {
    try {
      const response = await send("/api/loops/stream", { signal, headers: lastId ? { "last-event-id": lastId } : {} });
      failures = 0;
      await read(response.body.pipeThrough(new TextDecoderStream()).getReader());
    } catch {
      // Whatever ended it, the remedy is the same.
    }
    if (signal.aborted) return;
    stream.dispatchEvent(new Event("lost"));
    await new Promise((resolve) => setTimeout(resolve, RETRY_MS[failures] ?? RETRY_MS.at(-1)));
  }
}

async function read(reader) {
  let rest = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const blocks = (rest + chunk.value).split(/\r?\n\r?\n/);
    rest = blocks.pop();
    blocks.forEach(announce);
  }
}

function announce(block) {
  const field = (name) => block.match(new RegExp(`^${name}: ?(.*)$`, "m"))?.[1];
  lastId = field("id") ?? lastId;
  if (field("event")) stream.dispatchEvent(new CustomEvent(field("event"), { detail: JSON.parse(field("data")) }));
}
