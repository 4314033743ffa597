/**
 * Displays untrusted HTML. The browser never parses it: each allowed element is created anew, and
 * takes no attribute that can load, run or position anything.
 */

import { isTag, isText, type ChildNode, type Element } from "domhandler";
import { DomUtils, parseDocument } from "htmlparser2";
import { h, type VNodeChild } from "vue";
import HighlightedText from "../HighlightedText";
import type { Span } from "../spans";
import DocumentImage from "./DocumentImage.vue";
import DocumentLink from "./DocumentLink.vue";
import { renderFormula, type FormulaState } from "./formulas";
import { CURRENT_ATTRIBUTE, FORMULA_TAG } from "./markdown";
import { tokenizeCode } from "./syntax";

export interface RenderContext {
  /** The path of the document, against which its links are resolved. */
  path: string;
  /** Matches the highlighted terms of the current passage. It has the global flag. */
  termPattern?: RegExp;
  /** True inside the current passage. */
  isCurrent?: boolean;
  formulas: FormulaState;
  /** Maps an image's address to the data URL of a notebook cell's attachment. */
  attachments?: Map<string, string>;
}

type NodeContext = RenderContext & { html: string };

const MAX_DEPTH = 100;
const createTagSet = (names: string) => new Set(names.split(/\s+/));
const ALLOWED_TAGS = createTagSet(`b blockquote br caption code dd del div dl dt em hr i ins kbd li
  ol p s small span strong sub sup table tbody td tfoot th thead tr u ul`);
// Displayed as a `div`.
const BLOCK_TAGS = createTagSet("article aside center details figcaption figure section summary");
// Displayed as their children alone.
const UNWRAPPED_TAGS = createTagSet(`abbr audio big body col colgroup font html iframe mark picture
  source video`);
const OMITTED_TAGS = createTagSet("head script style svg template");

export function renderHtml(html: string, context: RenderContext): VNodeChild[] {
  const { children } = parseDocument(html, { withStartIndices: true });
  return children.map((node) => renderNode(node, { ...context, html }, 0));
}

export function renderCode(code: string, language: string, context: RenderContext): VNodeChild {
  const span = { ...markTerms(code, context), tokens: tokenizeCode(code, language) };
  return h("pre", h(HighlightedText, { span }));
}

/** The server's offsets refer to the passage's plain text, so its terms are marked literally. */
function markTerms(text: string, { termPattern, isCurrent }: RenderContext): Span {
  const matches = isCurrent && termPattern ? [...text.matchAll(termPattern)] : [];
  const highlights = matches.map(({ index, 0: term }) => ({
    start: index,
    end: index + term.length,
  }));
  return { text, highlights };
}

function renderNode(node: ChildNode, context: NodeContext, depth: number): VNodeChild {
  if (isTag(node)) return depth < MAX_DEPTH && renderElement(node, context, depth);
  if (!isText(node)) return null;
  const span = markTerms(node.data, context);
  return span.highlights.length ? h(HighlightedText, { span }) : node.data;
}

function renderElement(element: Element, parentContext: NodeContext, depth: number) {
  const { name, attribs: attributes } = element;
  const isPassageBlock = CURRENT_ATTRIBUTE in attributes && !parentContext.isCurrent;
  const context = isPassageBlock ? { ...parentContext, isCurrent: true } : parentContext;
  const renderChildren = () => element.children.map((node) => renderNode(node, context, depth + 1));

  if (OMITTED_TAGS.has(name)) return null;
  if (UNWRAPPED_TAGS.has(name)) return renderChildren();
  if (name === FORMULA_TAG)
    return renderFormula(
      DomUtils.textContent(element),
      "display" in attributes,
      context.formulas,
      context.isCurrent,
    );
  if (name === "pre") {
    const classNames = element.children.find(isTag)?.attribs.class ?? "";
    const language = /language-(\S+)/.exec(classNames)?.[1] ?? "";
    return renderCode(DomUtils.textContent(element), language, context);
  }
  if (name === "img") {
    const { src = "", alt = "" } = attributes;
    const address = context.attachments?.get(src) ?? src;
    return h(DocumentImage, { address, description: alt, documentPath: context.path });
  }
  if (name === "a") {
    const props = { address: attributes.href ?? "", documentPath: context.path };
    return h(DocumentLink, props, renderChildren);
  }
  const tag = selectTag(name);
  if (!tag) {
    // An unknown tag is usually prose, such as List<String>, so it is displayed as it was written.
    const start = element.startIndex ?? 0;
    return [context.html.slice(start, context.html.indexOf(">", start) + 1), ...renderChildren()];
  }
  const node = h(
    tag,
    { ...selectAttributes(attributes), "aria-current": isPassageBlock ? "location" : undefined },
    renderChildren(),
  );
  return tag === "table" ? h("div", { class: "scrollable", tabindex: 0 }, node) : node;
}

function selectTag(name: string): string | undefined {
  // The page and the viewer have the first two heading levels.
  if (/^h[1-6]$/.test(name)) return `h${Math.min(Number(name[1]) + 2, 6)}`;
  return ALLOWED_TAGS.has(name) ? name : BLOCK_TAGS.has(name) ? "div" : undefined;
}

function selectAttributes(attributes: Record<string, string>) {
  const numericEntries = Object.entries(attributes).filter(
    ([name, value]) => ["colspan", "rowspan", "start"].includes(name) && /^\d{1,9}$/.test(value),
  );
  const textAlign = /^text-align:(center|right)$/.exec(attributes.style ?? "")?.[1];
  return { ...Object.fromEntries(numericEntries), ...(textAlign && { style: { textAlign } }) };
}
