/** Syntax highlighting. Import it dynamically: the grammars are large. */

import hljs from "highlight.js/lib/common";
import dart from "highlight.js/lib/languages/dart";
import fortran from "highlight.js/lib/languages/fortran";
import haskell from "highlight.js/lib/languages/haskell";
import julia from "highlight.js/lib/languages/julia";
import latex from "highlight.js/lib/languages/latex";
import matlab from "highlight.js/lib/languages/matlab";
import ocaml from "highlight.js/lib/languages/ocaml";
import powershell from "highlight.js/lib/languages/powershell";
import scala from "highlight.js/lib/languages/scala";
import scheme from "highlight.js/lib/languages/scheme";
import verilog from "highlight.js/lib/languages/verilog";
import { Parser } from "htmlparser2";
import type { SyntaxToken } from "../spans";

// Some grammars take quadratic time, so longer code is displayed without colors.
const MAX_CODE_LENGTH = 30_000;
const LANGUAGES = {
  ...{ dart, fortran, haskell, julia, latex, matlab },
  ...{ ocaml, powershell, scala, scheme, verilog },
};
// The accepted file extensions that highlight.js does not know.
const ALIASES = {
  cpp: ["cu"],
  julia: ["jl"],
  matlab: ["m"],
  ocaml: ["mli"],
  python: ["pyi"],
  scheme: ["rkt"],
};

for (const [name, grammar] of Object.entries(LANGUAGES)) hljs.registerLanguage(name, grammar);
for (const [languageName, aliases] of Object.entries(ALIASES))
  hljs.registerAliases(aliases, { languageName });

/** `language` is a name or a file extension. An unknown one gives no tokens. */
export function tokenizeCode(code: string, language: string): SyntaxToken[] {
  if (!hljs.getLanguage(language) || code.length > MAX_CODE_LENGTH) return [];
  const tokens: SyntaxToken[] = [];
  const classNames: string[] = [];
  let offset = 0;
  new Parser({
    onopentag: (_, attributes) => classNames.push(attributes.class ?? ""),
    onclosetag: () => classNames.pop(),
    ontext(text) {
      const className = classNames.at(-1);
      if (className) tokens.push({ start: offset, end: offset + text.length, className });
      offset += text.length;
    },
  }).end(hljs.highlight(code, { language, ignoreIllegals: true }).value);
  return tokens;
}
