// Calls the REST API.
import { session } from "./session.js";

export class Refusal extends Error {
  constructor({ reason, message, field = null }) {
    super(message);
    Object.assign(this, { reason, field });
  }
}

const UNREACHABLE = {
  reason: "unreachable",
  message: "The server did not answer; check that `oracle-hook serve` is running.",
};
// The Date header is whole seconds and a little old, so a smaller difference says nothing.
const SKEW_NOISE_MS = 3000;
let skew = 0;

/** The server's time, since a phone's clock may differ from it. */
export const now = () => Date.now() + skew;

/** Resolves to a good response, or throws a Refusal. */
export async function send(path, { key = session.key, headers, ...options } = {}) {
  const keyBytes = String.fromCharCode(...new TextEncoder().encode(key ?? "")); // a header holds bytes, not text
  const response = await fetch(path, {
    ...options,
    headers: { ...headers, authorization: `Bearer ${keyBytes}` },
  }).catch(() => {
    throw new Refusal(UNREACHABLE);
  });
  const difference = Date.parse(response.headers.get("date")) - Date.now();
  skew = Math.abs(difference) > SKEW_NOISE_MS ? difference : 0;
  if (response.ok) return response;
  if (response.status === 401 && key === session.key) session.refused();
  throw new Refusal(await response.json().catch(() => UNREACHABLE));
}

export async function call(method, path, body) {
  const response = await send(path, {
    method,
    body: JSON.stringify(body),
    headers: { "content-type": "application/json" },
  });
  return response.json();
}

export const get = (path, query) => call("GET", withQuery(path, query));

export function withQuery(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value);
  return given.length ? `${path}?${new URLSearchParams(given)}` : path;
}
