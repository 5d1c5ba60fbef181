// How a page gets its data: once, for a form, or again whenever it may have changed.
import { failure } from "../parts/widgets.js";
import { stream } from "./stream.js";

const BETWEEN_LOADS_MS = 300;
const TICK_MS = 1000;

/** Nothing that happens later touches what was rendered. A failed load is tried again when the server is back. */
export async function loadOnce(page, load, render) {
  let data;
  try {
    data = await load();
  } catch (error) {
    const again = new AbortController();
    const retry = () => (again.abort(), loadOnce(page, load, render));
    stream.addEventListener("ready", retry, { signal: AbortSignal.any([page.signal, again.signal]) });
    return page.replace(failure(error, retry));
  }
  page.replace(render(data));
}

/**
 * Loads again on the `events` that `concerns` accepts, after a reconnection, and every `pollSeconds`.
 * Renders each second too, for the clocks.
 */
export function keepLoaded(page, { load, render, events = [], concerns = () => true, pollSeconds = 0 }) {
  let data = null;
  let isLoading = false;
  let isStale = false;

  async function refresh() {
    isStale = true;
    if (isLoading) return;
    isLoading = true;
    while (isStale && !page.signal.aborted) {
      isStale = false;
      await load().then(loaded, failed);
      await new Promise((resolve) => setTimeout(resolve, BETWEEN_LOADS_MS));
    }
    isLoading = false;
  }

  function loaded(fresh) {
    data = fresh;
    page.update(render(data));
  }

  function failed(error) {
    if (data && error.reason === "unreachable") return; // the banner says so, and old data beats none
    data = null;
    page.update(failure(error, refresh));
  }

  const { signal } = page;
  stream.addEventListener("ready", refresh, { signal });
  for (const kind of events) stream.addEventListener(kind, (event) => concerns(event.detail) && refresh(), { signal });
  every(TICK_MS, signal, () => data && loaded(data));
  if (pollSeconds) every(pollSeconds * 1000, signal, refresh);
  refresh();
}

function every(milliseconds, signal, act) {
  const timer = setInterval(() => document.hidden || act(), milliseconds);
  signal.addEventListener("abort", () => clearInterval(timer));
}
