// The API key. It lasts as long as the tab, and never stays in the address bar or the history.
const NAME = "oracle-hook-key";

class Session extends EventTarget {
  get key() {
    return sessionStorage.getItem(NAME);
  }

  set key(value) {
    if (value) sessionStorage.setItem(NAME, value);
    else sessionStorage.removeItem(NAME);
  }

  refused() {
    this.key = null;
    this.dispatchEvent(new Event("refused"));
  }
}

export const session = new Session();

export function takeKeyFromAddress() {
  const key = location.hash.startsWith("#key=") && new URLSearchParams(location.hash.slice(1)).get("key");
  if (!key) return false;
  session.key = key;
  history.replaceState(null, "", "#/hook");
  return true;
}
