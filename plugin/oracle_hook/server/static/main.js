// The frame: who is signed in, whether the server answers, and which page is shown.
import { session, takeKeyFromAddress } from "./lib/session.js";
import { connect, disconnect, stream } from "./lib/stream.js";
import { showSignIn } from "./pages/sign-in.js";
import { route } from "./router.js";

const byId = (id) => document.getElementById(id);

function enter() {
  byId("sign-in").hidden = true;
  byId("sign-in").replaceChildren();
  byId("app").hidden = false;
  connect();
  route();
}

// The page is only hidden, so a half-filled form is still there afterwards.
function askForKey(wasRefused) {
  disconnect();
  byId("app").hidden = true;
  if (byId("sign-in").hidden) showSignIn(byId("sign-in"), wasRefused, enter);
}

function showConnection(isLive) {
  byId("connection").textContent = isLive ? "Live" : "Offline";
  byId("connection").className = isLive ? "good" : "bad";
  byId("offline").hidden = isLive;
}

stream.addEventListener("ready", () => showConnection(true));
stream.addEventListener("lost", () => showConnection(false));
session.addEventListener("refused", () => askForKey(true));

byId("sign-out").addEventListener("click", () => {
  session.key = null;
  location.reload();
});

addEventListener("hashchange", () => {
  if (takeKeyFromAddress()) enter();
  else if (session.key) route();
});

// A browser has six connections to a server, and each stream holds one, so a hidden tab gives its own up.
document.addEventListener("visibilitychange", () => (document.hidden || !session.key ? disconnect() : connect()));

takeKeyFromAddress();
if (session.key) enter();
else askForKey(false);
