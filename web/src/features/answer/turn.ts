/** One question of a conversation, and the state of its answer. */

import { shallowReactive } from "vue";
import type { Schemas } from "@/api/client";
import { isAbortError } from "@/api/errors";
import { buildScopeFields, type SearchScope } from "@/features/search/scope";
import { streamAnswer, type Answer, type Sentence } from "./requests";

export interface Turn extends Readonly<SearchScope> {
  readonly question: string;
  status: "pending" | "streaming" | "done" | "stopped" | "failed";
  /** The passages that were found. Resolves to undefined if the request ends without them. */
  readonly sources: Promise<Schemas["SearchResult"] | undefined>;
  /** The passages that `sentences` cite. It may lack some until `answer` is set. */
  results: Answer["results"];
  sentences: Sentence[];
  /** Generated text after `sentences` that has not been checked against its sources yet. */
  draft: string;
  /** True once the chat model has written text, unless `answer` replaced it with quotes. */
  isGenerated: boolean;
  answer?: Answer;
  error?: Error;
  /** Requests the answer. `body` has the fields of the request other than the turn's own. */
  start(body: Pick<Schemas["AnswerQuery"], "history" | "top_k">): Promise<void>;
  stop(): void;
}

export const isActive = ({ status }: Turn) => status === "pending" || status === "streaming";

export function createTurn(question: string, scope: SearchScope): Turn {
  const controller = new AbortController();
  const sources = Promise.withResolvers<Schemas["SearchResult"] | undefined>();
  const turn = shallowReactive<Turn>({
    question,
    ...scope,
    status: "pending",
    sources: sources.promise,
    results: [],
    sentences: [],
    draft: "",
    isGenerated: false,
    async start(body) {
      turn.status = "streaming";
      try {
        await readEvents({ ...body, query: question, ...buildScopeFields(scope) });
      } catch (error) {
        if (isAbortError(error)) finish({ status: "stopped" });
        else finish({ status: "failed", error: error as Error });
      }
    },
    stop: () => finish({ status: "stopped" }),
  });

  async function readEvents(body: Schemas["AnswerQuery"]) {
    for await (const { name, data } of streamAnswer(body, controller.signal)) {
      if (name === "sources") {
        turn.results = data.results;
        sources.resolve(data);
      } else if (name === "delta") {
        Object.assign(turn, { draft: turn.draft + data.text, isGenerated: true });
      } else if (name === "sentence") {
        Object.assign(turn, { draft: "", sentences: [...turn.sentences, data] });
      } else if (name === "done") {
        const { results, sentences, mode } = data;
        const isGenerated = mode === "generated";
        finish({ status: "done", answer: data, results, sentences, isGenerated });
      }
    }
  }

  /** Discards `draft`, because it will never be checked. */
  function finish(changes: Partial<Turn>) {
    if (!isActive(turn)) return;
    Object.assign(turn, changes, { draft: "" });
    sources.resolve(undefined);
    // Aborting a complete response would close its connection.
    if (changes.status !== "done") controller.abort();
  }

  return turn;
}
