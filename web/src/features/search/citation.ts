import type { Schemas } from "@/api/client";
import { formatQualifiedPath } from "@/features/collections/names";
import { formatLocation } from "@/features/source/locators";
import { t } from "./messages";

export type SearchHit = Schemas["SearchResult"]["results"][number];

const formatSource = (result: SearchHit) =>
  [formatQualifiedPath(result), result.section, formatLocation(result)].filter(Boolean).join(", ");

export const formatCitation = (result: SearchHit) =>
  `“${result.content}”\n— ${formatSource(result)}`;

export function buildPrompt(query: string, results: SearchHit[]): string {
  const passages = results.map(
    (result) => `[${result.rank}] ${formatSource(result)}\n${result.content}`,
  );
  return [t.promptInstruction, t.promptQuestionLabel + query, ...passages].join("\n\n");
}
