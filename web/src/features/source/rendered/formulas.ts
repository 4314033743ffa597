import { isTag, type ChildNode } from "domhandler";
import { DomUtils, parseDocument } from "htmlparser2";
import katex from "katex";
import stylesheetUrl from "katex/dist/katex.min.css?url";
import { h, type VNodeChild } from "vue";
import DeferredFormula from "./DeferredFormula.vue";

/** The state that the formulas of one document share. */
export interface FormulaState {
  macros: Record<string, string>;
  count: number;
}

// A formula takes milliseconds to render, so thousands at once would freeze the page.
const MAX_EAGER_COUNT = 100;
const MACRO_DEFINITION = /\\(?:[gex]?def|let|(?:re)?newcommand|providecommand)\b/;

/** Settles when KaTeX's stylesheet, which is no part of the first page load, has been applied. */
export const formulaStylesLoaded = new Promise((resolve) => {
  const attributes = { rel: "stylesheet", href: stylesheetUrl, onload: resolve, onerror: resolve };
  document.head.append(Object.assign(document.createElement("link"), attributes));
});

/** Renders `tex` now if `isEager`, and otherwise possibly only when it comes into view. */
export function renderFormula(
  tex: string,
  displayMode: boolean,
  state: FormulaState,
  isEager = false,
): VNodeChild {
  const render = () => typesetFormula(tex, displayMode, state.macros);
  return isEager || ++state.count <= MAX_EAGER_COUNT || MACRO_DEFINITION.test(tex)
    ? render()
    : h(DeferredFormula, { tex, render });
}

/** Returns the source of an invalid formula. KaTeX adds each definition to `macros`. */
function typesetFormula(
  tex: string,
  displayMode: boolean,
  macros: Record<string, string>,
): VNodeChild {
  try {
    const options = { displayMode, macros, globalGroup: true, maxSize: 30, strict: false };
    // `katex.render` sets `style` attributes, which the CSP blocks. Vue sets styles as properties.
    return parseDocument(katex.renderToString(tex, options), { xmlMode: true }).children.map(
      convertNode,
    );
  } catch {
    return h("code", tex);
  }
}

/** Copies every attribute, so `node` must be KaTeX's own output. */
function convertNode(node: ChildNode): VNodeChild {
  return isTag(node)
    ? h(node.name, node.attribs, node.children.map(convertNode))
    : DomUtils.textContent(node);
}
