/** Renders a Jupyter notebook of format version 4. */

import { h, type VNodeChild } from "vue";
import { t } from "../messages";
import DocumentImage from "./DocumentImage.vue";
import { renderCode, renderHtml, type RenderContext } from "./html";
import { convertMarkdown } from "./markdown";

type MultilineText = string | string[];
type MimeBundle = Record<string, MultilineText | undefined>;

interface Output {
  text?: MultilineText;
  traceback?: string[];
  data?: MimeBundle;
}

interface Cell {
  cell_type: string;
  source?: MultilineText;
  outputs?: Output[];
  attachments?: Record<string, MimeBundle>;
}

interface Notebook {
  cells: Cell[];
  metadata?: { language_info?: { name?: string }; kernelspec?: { language?: string } };
}

const MAX_OUTPUT_LENGTH = 50_000;
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const TERMINAL_ESCAPE = /\p{Cc}\[[\d;?]*[A-Za-z]/gu;

const joinText = (text: MultilineText = "") => [text].flat().join("");

function findImageUrl(bundle: MimeBundle): string | undefined {
  const type = IMAGE_TYPES.find((candidate) => bundle[candidate]);
  return type && `data:${type};base64,${joinText(bundle[type])}`;
}

/** Throws if `json` is no such notebook. `currentCells` are 1-based. */
export function renderNotebook(
  json: string,
  currentCells: number[],
  context: RenderContext,
): VNodeChild {
  const { cells, metadata } = JSON.parse(json) as Notebook;
  const language = metadata?.language_info?.name ?? metadata?.kernelspec?.language ?? "python";
  return cells.map((cell, index) => {
    const isCurrent = currentCells.includes(index + 1);
    return h("div", { class: "cell", "aria-current": isCurrent ? "location" : undefined }, [
      h("p", { class: "cell-name muted" }, t.cells(index + 1, index + 1)),
      renderCell(cell, language, { ...context, isCurrent }),
    ]);
  });
}

function renderCell(cell: Cell, language: string, context: RenderContext): VNodeChild {
  const source = joinText(cell.source);
  if (cell.cell_type === "markdown") {
    const attachments = new Map(
      Object.entries(cell.attachments ?? {}).map(([name, bundle]) => [
        `attachment:${encodeURI(name)}`,
        findImageUrl(bundle) ?? "",
      ]),
    );
    return renderHtml(convertMarkdown(source), { ...context, attachments });
  }
  return [
    renderCode(source, cell.cell_type === "code" ? language : "", context),
    cell.outputs?.map((output) => h("div", { class: "output" }, [renderOutput(output, context)])),
  ];
}

function renderOutput({ text, traceback, data = {} }: Output, context: RenderContext): VNodeChild {
  const address = findImageUrl(data);
  if (address)
    return h(DocumentImage, { address, description: t.cellOutput, documentPath: context.path });
  // Other HTML is an interactive widget, for which the plain text stands in.
  const html = joinText(data["text/html"]);
  if (html.includes("<table") && html.length <= MAX_OUTPUT_LENGTH) return renderHtml(html, context);
  const markdown = joinText(data["text/markdown"] ?? data["text/latex"]);
  if (markdown) return renderHtml(convertMarkdown(markdown), context);
  const plainText = (traceback?.join("\n") ?? joinText(text ?? data["text/plain"]))
    .replace(TERMINAL_ESCAPE, "")
    // A progress bar overwrites its line.
    .split("\n")
    .map((line) => line.trimEnd().split("\r").at(-1))
    .join("\n");
  const omittedLength = plainText.length - MAX_OUTPUT_LENGTH;
  return [
    renderCode(plainText.slice(0, MAX_OUTPUT_LENGTH), "", context),
    omittedLength > 0 && h("p", { class: "muted small" }, t.outputTruncated(omittedLength)),
  ];
}
