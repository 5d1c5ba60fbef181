// Keeps every Node tool from collecting the files of a worktree that lies inside this checkout.
// NODE_OPTIONS loads a copy of this file, which ends with a call of `hide`. A folder's listing then leaves them out.
// What a program asks for by name it still gets.
"use strict";
const childProcess = require("child_process");
const fs = require("fs");
const path = require("path");

function hide(worktrees) {
  const contains = (top, file) => (file + path.sep).startsWith(top + path.sep);
  const hidden = worktrees.filter((top) => !contains(top, process.cwd()));
  const isHidden = (file) => hidden.some((top) => contains(top, file));

  // Node's own test runner does not list folders through `fs`, but it starts a process for each file.
  if (process.env.NODE_TEST_CONTEXT && isHidden(process.argv[1] || "")) process.exit(0);

  function visible(folder, entries) {
    const base = path.resolve(folder instanceof URL ? require("url").fileURLToPath(folder) : String(folder));
    if (!Array.isArray(entries) || !hidden.some((top) => top !== base && contains(base, top))) return entries;
    return entries.filter((entry) => !isHidden(path.resolve(entry.parentPath ?? base, String(entry.name ?? entry))));
  }

  const { readdir, readdirSync } = fs;
  const readdirLater = fs.promises.readdir;
  fs.readdirSync = (folder, ...rest) => visible(folder, readdirSync(folder, ...rest));
  fs.promises.readdir = async (folder, ...rest) => visible(folder, await readdirLater(folder, ...rest));
  fs.readdir = (folder, ...rest) => {
    const done = rest.pop();
    readdir(folder, ...rest, (error, entries) => (error ? done(error) : done(error, visible(folder, entries))));
  };

  // jest asks `find`.
  const { spawn } = childProcess;
  childProcess.spawn = (program, ...rest) => {
    if (program === "find" && Array.isArray(rest[0]) && rest[0].includes("-iname") && rest[0].at(-1) === ")") {
      rest[0] = [...rest[0], ...hidden.flatMap((top) => ["!", "-path", top.replace(/[[\]*?\\]/g, "\\$&") + "/*"])];
    }
    return spawn(program, ...rest);
  };
  require("module").syncBuiltinESMExports();
}
