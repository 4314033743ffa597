/** Numbers the sources of an answer, and formats it as text. */

import { formatQualifiedPath } from "@/features/collections/names";
import { parseRow } from "@/features/source/blocks";
import { formatLocation } from "@/features/source/locators";
import { narrowToQuote } from "@/features/source/quotes";
import { t } from "./messages";
import type { Sentence } from "./requests";
import type { Turn } from "./turn";

export interface Source {
  /** 1-based. Citations of the same page, lines or rows of a file share a source. */
  number: number;
  fileId: string;
  filename: string;
  /** It starts with the name of the collection, unless that is the personal one. */
  path: string;
  /** The page, lines or rows or, if the file has none of these, the section. */
  location: string;
}

export interface CitationLink {
  /** The indexes of the sentence and of the citation within it, joined by a period. */
  id: string;
  chunkId: string;
  source: Source;
}

export interface CitedSentence {
  text: string;
  isSupported: boolean;
  /** The non-empty cells, if the sentence is a quoted table row with a header. */
  fields?: { name: string; value: string }[];
  links: CitationLink[];
}

// No space follows Chinese punctuation.
const FULL_WIDTH_END = /[\u3000-\u303f\uff00-\uffef][”’]?$/;

const findResult = (turn: Turn, chunkId?: string) =>
  turn.results.find((result) => result.chunk_id === chunkId);

export function listCitedSentences(turn: Turn): CitedSentence[] {
  const sources = new Map<string, Source>();

  function getSource(citation: Sentence["citations"][number]): Source {
    const { file_id: fileId, source: filename } = citation;
    const result = findResult(turn, citation.chunk_id);
    const passage = narrowToQuote(result, citation);
    const location = formatLocation(passage) || (passage.evidence[0]?.section_path.at(-1) ?? "");
    const key = `${fileId} ${location}`;
    const path = result ? formatQualifiedPath(result) : filename;
    const source = sources.get(key) ?? {
      number: sources.size + 1,
      fileId,
      filename,
      path,
      location,
    };
    sources.set(key, source);
    return source;
  }

  return turn.sentences.map(({ text, is_supported, citations }, sentenceIndex) => {
    const result = turn.isGenerated ? undefined : findResult(turn, citations[0]?.chunk_id);
    return {
      text,
      isSupported: is_supported,
      fields: result && parseRow(result, citations[0]?.quote ?? ""),
      links: citations.map((citation, index) => ({
        id: `${sentenceIndex}.${index}`,
        chunkId: citation.chunk_id,
        source: getSource(citation),
      })),
    };
  });
}

/** Returns the first link to each source of `sentences`. */
export function listSourceLinks(sentences: CitedSentence[]): CitationLink[] {
  const links = sentences.flatMap((sentence) => sentence.links);
  return links.filter((link) => link === links.find(({ source }) => source === link.source));
}

/** Returns the citation `citationId` and its passage. The id is a turn's index and a link's `id`. */
export function findCitation(turns: Turn[], citationId = "") {
  const [turnIndex = 0, sentenceIndex = -1, index = -1] = citationId.split(".").map(Number);
  const turn = turns[turnIndex];
  const citation = turn?.sentences[sentenceIndex]?.citations[index];
  return turn && citation && { citation, result: findResult(turn, citation.chunk_id) };
}

function joinSentences(turn: Turn, formatSuffix: (sentence: CitedSentence) => string): string {
  return listCitedSentences(turn)
    .map((sentence) => {
      const row = sentence.fields?.map(({ name, value }) => (name ? `${name}: ${value}` : value));
      const text = (row?.join("; ") ?? sentence.text) + formatSuffix(sentence);
      if (!turn.isGenerated) return `${text}\n`;
      return FULL_WIDTH_END.test(text) ? text : `${text} `;
    })
    .join("")
    .trimEnd();
}

export const formatAnswerText = (turn: Turn) => joinSentences(turn, () => "");

/** Formats the question, the answer with "[1]" after each sentence, and the numbered sources. */
export function formatWithCitations(turn: Turn): string {
  const answer = joinSentences(turn, (sentence) => {
    const marks = listSourceLinks([sentence]).map(({ source }) => `[${source.number}]`);
    return ` ${sentence.isSupported ? marks.join("") : `[${t.unsupported}]`}`;
  });
  const sources = listSourceLinks(listCitedSentences(turn)).map(
    ({ source }) =>
      `[${source.number}] ${[source.path, source.location].filter(Boolean).join(", ")}`,
  );
  return [turn.question, answer, sources.join("\n")].filter(Boolean).join("\n\n");
}
