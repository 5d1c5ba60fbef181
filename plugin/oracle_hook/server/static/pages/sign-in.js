// Asks for the API key.
import { send } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { session } from "../lib/session.js";
import { Form } from "../parts/form.js";
import { facts, sentence } from "../parts/widgets.js";

const WRONG_KEY = { field: "key", message: "The server did not accept that key." };
const WHERE =
  "`oracle-hook serve` says where the key is when it starts, and in a terminal prints a link that signs you in. Unless `ORACLE_HOOK_API_KEY` or `ORACLE_HOOK_DATA_DIR` is set, it is in this file:";

export function showSignIn(root, wasRefused, enter) {
  const form = new Form({});

  async function signIn() {
    const key = form.value("key");
    await send("/api/server", { key }).catch((error) => {
      throw error.reason === "unauthorized" ? WRONG_KEY : error;
    });
    session.key = key;
    enter();
  }

  const files = [
    ["Linux", el("code", "~/.local/share/oracle-hook/api-key")],
    ["macOS", el("code", "~/Library/Application Support/oracle-hook/api-key")],
  ];
  root.replaceChildren(
    el(
      "section.card",
      el("h1.brand", el("img", { src: "/static/icon.svg", alt: "", width: 32, height: 32 }), "Sign in to oracle-hook"),
      form.element([form.field("key", "API key", { kind: "secret", required: true, code: true })], {
        "Sign in": signIn,
      }),
      el("p.hint", sentence(WHERE)),
      facts(files),
    ),
  );
  root.hidden = false;
  root.querySelector("input").focus();
  if (wasRefused) form.refuse(WRONG_KEY);
}
