/** Converts Markdown to HTML. The result is untrusted, and only `renderHtml` may display it. */

import { footnote } from "@mdit/plugin-footnote";
import { tex } from "@mdit/plugin-tex";
import MarkdownIt from "markdown-it";
import cjkFriendly from "markdown-it-cjk-friendly";

/** The first and last line number, both inclusive. */
export type LineRange = [first: number, last: number];

export const FORMULA_TAG = "pkb-formula";
export const CURRENT_ATTRIBUTE = "data-current";

const FRONT_MATTER = /^---[ \t]*\n(?=[\w-]+:)(.{0,10000}?)\n(?:---|\.\.\.)[ \t]*(?=\n|$)/s;
// Mentioned in a sentence, one of these tags would hide all text up to its closing tag.
const RAW_TEXT_TAG =
  /^<\/?(head|iframe|noembed|noframes|plaintext|script|style|template|textarea|title|xmp)\b/i;
// The rules of these token types can ignore attributes, so their output is wrapped.
const WRAPPED_TYPES = ["math_block", "html_block", "fence", "code_block"];
const BLOCK_TYPES = ["paragraph_open", "heading_open", "tr_open", ...WRAPPED_TYPES];

const parser = new MarkdownIt({ html: true, linkify: true })
  .use(cjkFriendly)
  .use(footnote)
  .use(tex, {
    delimiters: "all",
    mathFence: true,
    render: (content: string, isDisplay: boolean): string =>
      `<${FORMULA_TAG}${isDisplay ? " display" : ""}>${parser.utils.escapeHtml(content)}</${FORMULA_TAG}>`,
  });
// A footnote's link back to its reference would change the route.
parser.renderer.rules.footnote_anchor = () => "";
parser.renderer.rules.html_inline = (tokens, index) => {
  const tag = tokens[index]?.content ?? "";
  return RAW_TEXT_TAG.test(tag) ? parser.utils.escapeHtml(tag) : tag;
};
for (const type of WRAPPED_TYPES) {
  const renderRule = parser.renderer.rules[type];
  parser.renderer.rules[type] = (tokens, index, ...rest) => {
    const html = renderRule?.(tokens, index, ...rest) ?? "";
    return tokens[index]?.attrGet(CURRENT_ATTRIBUTE)
      ? `<div ${CURRENT_ATTRIBUTE}>${html}</div>`
      : html;
  };
}

/** The blocks that overlap `currentLines` get `CURRENT_ATTRIBUTE`. */
export function convertMarkdown(markdown: string, currentLines: LineRange[] = []): string {
  const environment = {};
  const source = markdown.replace(/\r\n?/g, "\n").replace(FRONT_MATTER, "```yaml\n$1\n```");
  const tokens = parser.parse(source, environment);
  tokens.forEach((token, index) => {
    const [start = 0, end = 0] = token.map ?? [];
    if (!currentLines.some(([first, last]) => start < last && end >= first)) return;
    if (!BLOCK_TYPES.includes(token.type)) return;
    token.attrSet(CURRENT_ATTRIBUTE, "true");
    // A paragraph in a tight list has no element, so it gets one without margins.
    if (token.hidden)
      for (const tag of [token, tokens[index + 2]])
        Object.assign(tag ?? {}, { hidden: false, tag: "div" });
  });
  return parser.renderer.render(tokens, parser.options, environment);
}
